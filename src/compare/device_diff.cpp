#include "compare/diff.hpp"
#include "compare/placement.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using pci::Function;
using Kind = Difference::Kind;
using MaybeText = std::optional<std::string>;

// One machine's side of the comparison.
struct DiffSide {
  DiffSide(const Node& source, bool with_identities) : node(source) {
    for (const auto& [address, function] : node.tree.functions) {
      if (function.role == pci::Role::virtual_function) {
        continue; // Their count is a property of the physical function.
      }
      functions.push_back(&function);
      placements.push_back(placement_of(node, function));
      if (!with_identities) {
        placements.back().identity.clear();
      }
      if (function.iommu_group) {
        groups[*function.iommu_group].push_back(address);
      }
      for (const Function* bridge :
           is_tracked(function.role) ? node.tree.ancestors(function) : pci::Functions{}) {
        ports.insert(bridge);
      }
    }
  }

  const Node& node;
  pci::Functions functions;
  std::vector<Placement> placements;
  std::map<int, std::vector<pci::Address>> groups;
  std::set<const Function*> ports; // those above a tracked device
};

class DeviceDiffer {
public:
  // A stand-in cannot be compared with the identifier that it replaced.
  DeviceDiffer(const Node& before, const Node& after, Diff& diff)
      : m_before(before, before.redacted == after.redacted && !diff.other_host),
        m_after(after, before.redacted == after.redacted && !diff.other_host), m_diff(diff) {}

  void run() {
    const auto matches = match_devices(m_before.placements, m_after.placements);
    std::vector<bool> is_new(m_after.functions.size(), true);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      if (matches[i]) {
        is_new[*matches[i]] = false;
        m_renumbered[m_before.functions[i]->address] = m_after.functions[*matches[i]]->address;
      }
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
      matches[i] ? compare_pair(i, *matches[i])
                 : note_single(Kind::missing, m_before.placements[i], m_after.node);
    }
    for (std::size_t i = 0; i < is_new.size(); ++i) {
      if (is_new[i]) {
        note_single(Kind::added, m_after.placements[i], m_before.node);
      }
    }
  }

private:
  void note_single(Kind kind, const Placement& device, const Node& other_side) {
    if (!would_list(other_side, device)) {
      m_diff.not_compared.insert("the list of devices");
      return;
    }
    const Weight weight = !is_tracked(device.role) ? Weight::low
                          : kind == Kind::missing  ? Weight::high
                                                   : Weight::medium;
    const auto name = device.name.empty() ? "present" : device.name;
    m_diff.differences.push_back({kind, weight, describe(device), device.address, "device",
                                  kind == Kind::missing ? name : "", kind == Kind::added ? name : ""});
  }

  // Group numbers shift freely, so groups are compared by their members, under their later addresses.
  MaybeText group_members(const DiffSide& side, const Function& function) const {
    if (!function.iommu_group) {
      return function.iommu == pci::IommuMode::off ? MaybeText("none") : std::nullopt;
    }
    std::set<pci::Address> members;
    for (const auto& address : side.groups.at(*function.iommu_group)) {
      const auto later = m_renumbered.find(address);
      members.insert(&side == &m_before && later != m_renumbered.end() ? later->second : address);
    }
    return join(pci::to_strings({members.begin(), members.end()}), " ");
  }

  void compare_properties(const Difference& about, const Function& earlier, const Function& later) {
    const bool is_port = !is_tracked(later.role);
    const Weight most = is_port || is_peer(earlier) ? Weight::high : Weight::medium;
    for (const Property& row : properties()) {
      const auto words = [&](const Node& node, const Function& function) {
        const auto value = row.read(node, function);
        return value ? MaybeText(in_words(*value, row.unit)) : std::nullopt;
      };
      if (!row.label.empty() && is_port == (row.scope == Property::Scope::port)) {
        m_diff.compare({Kind::changed, std::min(row.weight, most), about.subject, about.address,
                        std::string(row.label), "", "", row.id},
                       words(m_before.node, earlier), words(m_after.node, later));
      }
    }
  }

  void compare_errors(const Difference& about, const Function& earlier, const Function& later) {
    const bool same_boot = m_before.node.host.boot_id == m_after.node.host.boot_id;
    const auto from = same_boot ? earlier.errors.value_or(pci::ErrorCounts{}) : pci::ErrorCounts{};
    const auto to = later.errors.value_or(pci::ErrorCounts{});
    const auto grew = [&](const char* name, Weight weight, std::uint64_t was, std::uint64_t is,
                          std::uint64_t usual) {
      if (is > std::max(was, usual)) {
        m_diff.differences.push_back({Kind::error, weight, about.subject, about.address, name,
                                      std::to_string(was), std::to_string(is)});
      }
    };
    grew("uncorrectable AER errors", Weight::high, from.fatal + from.nonfatal, to.fatal + to.nonfatal, 0);
    grew("corrected AER errors", Weight::medium, from.correctable, to.correctable,
         earlier.errors.value_or(pci::ErrorCounts{}).correctable);
  }

  void compare_pair(std::size_t first, std::size_t second) {
    const Function& earlier = *m_before.functions[first];
    const Function& later = *m_after.functions[second];
    const Placement& was = m_before.placements[first];
    const Placement& is = m_after.placements[second];
    const bool tracked = is_tracked(is.role);
    if (!tracked && !m_after.ports.contains(&later) && !m_before.ports.contains(&earlier)) {
      return;
    }
    const Difference about{.subject = describe(is), .address = later.address};
    const auto compare = [&](Kind kind, Weight weight, const std::string& name, const MaybeText& a,
                             const MaybeText& b) {
      m_diff.compare({kind, weight, about.subject, about.address, name}, a, b);
    };
    if (tracked) {
      const bool reseated = !was.position.empty() && !is.position.empty() && was.position != is.position;
      const auto place = [&](const Placement& at) {
        return at.address->str() + (reseated ? fmt::format(" ({})", at.position) : "");
      };
      compare(Kind::moved, Weight::medium, "address", place(was), place(is));
    }
    const auto state = [](const Function& function) {
      return function.lost ? "fallen off the bus" : "answering";
    };
    compare(Kind::changed, Weight::high, "state", state(earlier), state(later));
    if (earlier.lost || later.lost) {
      return;
    }
    compare_properties(about, earlier, later);
    if (tracked) {
      compare(Kind::changed, Weight::medium, "IOMMU group", group_members(m_before, earlier),
              group_members(m_after, later));
      const auto replaced = std::ranges::find_if(was.identity, [&](const auto& entry) {
        return is.identity.contains(entry.first) && is.identity.at(entry.first) != entry.second;
      });
      if (replaced != was.identity.end()) {
        compare(Kind::changed, Weight::medium, replaced->first, replaced->second,
                is.identity.at(replaced->first));
      }
    }
    compare_errors(about, earlier, later);
  }

  DiffSide m_before;
  DiffSide m_after;
  Diff& m_diff;
  std::map<pci::Address, pci::Address> m_renumbered;
};

} // namespace

void diff_devices(const Node& before, const Node& after, Diff& diff) {
  DeviceDiffer(before, after, diff).run();
}

} // namespace gpuvet
