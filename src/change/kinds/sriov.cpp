#include "base/units.hpp"
#include "change/kinds/binding.hpp"
#include "gates/platform/readiness.hpp"
#include "gates/platform/rules.hpp"

namespace gpuvet::change::sriov {
namespace {

constexpr int k_most_vectors = 2048;

bool uses_sriov_manage(const Node& node, const pci::Function& physical) {
  return physical.vendor == pci::k_vendor_nvidia && node.settings.has_sriov_manage;
}

// pci-pf-stub exists to create VFs, and vfio does so only with enable_sriov=1.
bool is_stub_without_vfs(const Node& node, const std::string& driver) {
  return is_stub_driver(driver) && driver != "pci-pf-stub" &&
         !(contains(driver, "vfio") && node.settings.vfio_allows_vfs);
}

// Why the physical function cannot have this many VFs; empty when it can.
std::string obstacle(const Draft& draft, const pci::Function& physical, int count, int total) {
  const Node& node = draft.node;
  const auto driver = count != 0 ? planned_binding(draft, physical).driver : physical.driver.value_or("");
  if (uses_sriov_manage(node, physical)) {
    if (count != 0 && count != total) {
      return fmt::format("NVIDIA's sriov-manage enables all {} or none", total);
    }
  } else if (driver.empty() || driver == "nvidia" || driver == "gim" ||
             (count != 0 && is_stub_without_vfs(node, driver))) {
    return fmt::format("it is bound to {}. {}", driver.empty() ? "no driver" : driver,
                       platform::vf_prerequisites(physical));
  }
  if (count == 0 || !physical.sriov) {
    return {};
  }
  for (const pci::Bar& bar : physical.sriov->bars) {
    if (!bar.start) {
      const std::uint64_t needed = platform::vf_bar_demand(node, physical);
      return fmt::format("its VF BAR {} has no address{}. Turn on SR-IOV and Above 4G Decoding in the "
                         "firmware, or try pci=realloc=on",
                         bar.index, needed == 0 ? "" : ", and the VFs need " + format_size(needed));
    }
  }
  // Without ARI forwarding, a port passes on only functions 0 to 7 of the device below it.
  const pci::Function* port = physical.parent ? node.tree.find(*physical.parent) : nullptr;
  const int first = physical.address.function + physical.sriov->offset;
  if (port != nullptr && port->ari_forwarding == false && first < 256 &&
      first + physical.sriov->stride * (count - 1) > 7) {
    return fmt::format("they need ARI forwarding on port {}, and it is off. Turn on ARI in the firmware",
                       port->address);
  }
  return {};
}

Result<int> parse_count(Draft& draft, const Yaml& value, const pci::Function& physical, int total) {
  const auto wanted = TRY(value.number());
  if (std::cmp_greater(wanted, total)) {
    return value.error(fmt::format("{} offers at most {}", physical.address, count_of(total, "VF")));
  }
  const auto count = static_cast<int>(wanted);
  if (count != vf_count(draft.node, physical)) {
    if (const auto why = obstacle(draft, physical, count, total); !why.empty()) {
      return value.error(
          fmt::format("{} cannot be given {}: {}", physical.address, count_of(count, "VF"), why));
    }
    require_registers(draft, physical);
  }
  return count;
}

// One number for every VF, or a list with one for each.
Result<std::vector<int>> parse_vectors(const Node& node, const Yaml& value, const pci::Function& physical,
                                       int count) {
  std::vector<int> shares;
  int sum = 0;
  for (const Yaml* item : value.is_list() ? TRY(value.items()) : std::vector(count, &value)) {
    const auto share = TRY(item->number());
    if (share == 0 || share > k_most_vectors) {
      return item->error(fmt::format("a VF has 1 to {} MSI-X vectors", k_most_vectors));
    }
    sum += shares.emplace_back(static_cast<int>(share));
  }
  const int pool = node.settings.of(physical.address).msix_pool;
  if (std::cmp_not_equal(shares.size(), count)) {
    return value.error(fmt::format("give one number, or one for each of the {}", count_of(count, "VF")));
  }
  // The driver shows its pool only once it is bound.
  if (sum > pool && !physical.driver.value_or("").empty()) {
    return value.error(
        pool == 0
            ? fmt::format("the driver of {} does not share out MSI-X vectors", physical.address)
            : fmt::format("that makes {} vectors, and {} has {} for its VFs", sum, physical.address, pool));
  }
  return shares;
}

Result<> plan_device(Draft& draft, const Yaml& entry, const pci::Function& physical) {
  const Node& node = draft.node;
  if (node.settings.of(physical.address).lacks_sriov || physical.is_bridge()) {
    return entry.error(fmt::format("{} has no SR-IOV capability", physical.address));
  }
  const auto total = node.settings.of(physical.address).total_vfs;
  if (!total || !node.settings.of(physical.address).vf_count) {
    draft.stop("evidence-missing",
               fmt::format("The number of VFs of {} could not be read.", physical.address));
    return {};
  }
  VfWishes& wishes = draft.vfs[physical.address];
  Json kept = Json::object();
  if (const Yaml* value = entry.find("vfs")) {
    kept["vfs"] = wishes.count.emplace(TRY(parse_count(draft, *value, physical, *total)));
  }
  const int count = wishes.count.value_or(vf_count(node, physical));
  if (const Yaml* value = entry.find("autoprobe")) {
    kept["autoprobe"] = wishes.autoprobe.emplace(TRY(value->flag()));
  }
  if (const Yaml* value = entry.find("vf_driver")) {
    const auto word = TRY(parse_driver(*value));
    kept["vf_driver"] = word;
    for (int number = 0; number < count; ++number) {
      wishes.drivers.emplace(number, word); // An entry for one VF in the drivers section goes first.
    }
  }
  if (const Yaml* value = entry.find("vf_msix")) {
    const auto shares = TRY(parse_vectors(node, *value, physical, count));
    kept["vf_msix"] = value->is_list() ? Json(shares) : Json(*value->number());
    for (int number = 0; number < count; ++number) {
      wishes.vectors[number] = shares[number];
    }
  }
  for (const auto& item : kept.items()) {
    TRY(draft.claim(entry, fmt::format("{} of {}", item.key(), physical.address), item.value().dump()));
  }
  kept["vfs"] = count;
  keep_for_device(draft, "sriov", physical, kept);
  return {};
}

Result<> plan(const Yaml& section, Draft& draft) {
  for (const Yaml* entry : TRY(section.items())) {
    for (const auto* physical :
         TRY(devices_of(draft, *entry, {"device", "vfs", "autoprobe", "vf_driver", "vf_msix"}))) {
      TRY(plan_device(draft, *entry, *physical));
    }
  }
  return {};
}

Json state(const Node& node) {
  Json entries;
  for (const auto& [address, function] : node.tree.functions) {
    const auto count = node.settings.of(function.address).vf_count;
    if (!count || function.reads_all_ones) {
      continue;
    }
    Json entry = {{"device", address.str()},
                  {"vfs", *count},
                  {"autoprobe", node.settings.of(function.address).autoprobe}};
    std::set<std::string> drivers;
    std::vector<int> shares;
    for (int number = 0; const pci::Function* vf = find_vf(node, function, number); ++number) {
      drivers.insert(vf->driver.value_or(""));
      if (const auto share = node.settings.of(vf->address).msix_vectors) {
        shares.push_back(*share);
      }
    }
    if (drivers.size() == 1) {
      entry["vf_driver"] = drivers.begin()->empty() ? k_no_driver : *drivers.begin();
    }
    if (*count != 0 && std::cmp_equal(shares.size(), *count)) {
      entry["vf_msix"] = shares;
    }
    entries.push_back(entry);
  }
  return entries;
}

// The steps of one physical function.
class VfPlanner {
public:
  VfPlanner(Draft& draft, const pci::Function& physical, const VfWishes& wishes)
      : m_draft(draft), m_node(draft.node), m_physical(physical), m_wishes(wishes),
        m_present(vf_count(m_node, physical)), m_count(wishes.count.value_or(m_present)),
        m_autoprobe(m_node.settings.of(physical.address).autoprobe) {}

  Result<> run() {
    TRY(check());
    const bool last_autoprobe = m_wishes.autoprobe.value_or(m_autoprobe);
    const bool is_new = m_count != m_present;
    if (is_new && m_present != 0) {
      remove_vfs();
    }
    // With autoprobe off, no host driver takes a new VF before it has been set up.
    const bool sets_up = !m_wishes.drivers.empty() || !m_wishes.bindings.empty() || !m_wishes.vectors.empty();
    if (is_new && m_count != 0) {
      set_autoprobe(Phase::populate, last_autoprobe && !sets_up);
      add_count(Phase::populate, 0, m_count);
    }
    set_autoprobe(Phase::populate, last_autoprobe);
    for (int number = 0; number < m_count && sets_up; ++number) {
      set_up_vf(number, is_new ? nullptr : find_vf(m_node, m_physical, number));
    }
    return {};
  }

private:
  Result<> check() const {
    for (const auto& [number, word] : m_wishes.drivers) {
      const pci::Function* vf = m_count == m_present ? find_vf(m_node, m_physical, number) : nullptr;
      if (number >= m_count) {
        return invalid("{} is to have {}, counted from 0, so there is no VF {}", m_physical.address,
                       count_of(m_count, "VF"), number);
      }
      if (uses_sriov_manage(m_node, m_physical) &&
          (vf == nullptr || vf->driver != Binding::named(word).driver)) {
        return invalid("the VFs of {} belong to NVIDIA's vGPU driver; choose no driver for them",
                       m_physical.address);
      }
      if (contains(word, "vfio") && !m_physical.iommu_group) {
        return invalid("{} needs an IOMMU, and none manages {}", word, m_physical.address);
      }
    }
    return {};
  }

  Target vf(int number) const { return vf_target(m_node, m_physical, number); }

  void set_autoprobe(Phase phase, bool on) {
    if (std::exchange(m_autoprobe, on) != on) {
      m_draft.add(phase, {.kind = "sriov-autoprobe",
                          .target = device_target(m_node, m_physical),
                          .before = {{"autoprobe", !on}},
                          .after = {{"autoprobe", on}}});
    }
  }

  void add_count(Phase phase, int from, int to) {
    m_draft.add(
        phase, {.kind = "sriov-vfs",
                .target = device_target(m_node, m_physical),
                .before = {{"vfs", from}},
                .after = {{"vfs", to}},
                .detail = {{"sriov_manage", uses_sriov_manage(m_node, m_physical)},
                           {"advice", platform::vf_prerequisites(m_physical)}},
                .disturbs = from != 0 ? "the present VFs are destroyed, with whatever was set on them" : ""});
  }

  void add_vectors(Phase phase, int number, std::optional<int> from, int to) {
    m_draft.add(phase, {.kind = "sriov-msix",
                        .target = vf(number),
                        .before = from ? Json{{"vectors", *from}} : Json(),
                        .after = {{"vectors", to}}});
  }

  // Each VF is taken apart in steps of its own, so that undoing them builds it again as it was.
  void remove_vfs() {
    if (!uses_sriov_manage(m_node, m_physical)) {
      set_autoprobe(Phase::release, false);
      for (int number = 0; const pci::Function* function = find_vf(m_node, m_physical, number); ++number) {
        if (const auto binding = Binding::of(m_node, *function); !Binding{}.is_met_by(binding)) {
          m_draft.add(Phase::release, binding_step(vf(number), binding, {}));
        }
        if (const auto share = m_node.settings.of(function->address).msix_vectors) {
          add_vectors(Phase::release, number, share, 0);
        }
        m_draft.detached.erase(function->address);
      }
    }
    add_count(Phase::release, m_present, 0);
  }

  // `function` is null for a VF that this plan creates.
  void set_up_vf(int number, const pci::Function* function) {
    Binding binding = function != nullptr ? Binding::of(m_node, *function) : Binding{};
    Binding wanted = function != nullptr || !m_autoprobe ? binding : Binding::named(k_default_driver);
    if (const auto named = m_wishes.drivers.find(number); named != m_wishes.drivers.end()) {
      if (const auto chosen = Binding::named(named->second); chosen.driver != binding.driver) {
        const bool has_default = !binding.driver.empty() && chosen.is_met_by(binding);
        wanted = has_default ? binding : chosen;
        need_driver(m_draft, named->second);
      } else {
        wanted = binding;
      }
    }
    if (const auto saved = m_wishes.bindings.find(number); saved != m_wishes.bindings.end()) {
      wanted = saved->second;
      need_driver(m_draft, wanted.driver.empty() ? k_no_driver : wanted.driver);
    }
    const auto present =
        function != nullptr ? m_node.settings.of(function->address).msix_vectors : std::nullopt;
    if (const auto share = m_wishes.vectors.find(number);
        share != m_wishes.vectors.end() && share->second != present) {
      if (!binding.driver.empty()) {
        const Binding between{"", binding.forced};
        m_draft.add(Phase::populate, binding_step(vf(number), std::exchange(binding, between), between));
      }
      add_vectors(Phase::populate, number, present, share->second);
    }
    if (wanted != binding) {
      m_draft.add(Phase::populate, binding_step(vf(number), binding, wanted));
    }
  }

  Draft& m_draft;
  const Node& m_node;
  const pci::Function& m_physical;
  const VfWishes& m_wishes;
  int m_present;
  int m_count;
  bool m_autoprobe; // after the steps so far
};

} // namespace
} // namespace gpuvet::change::sriov

void gpuvet::change::aim_vf_count(const Saved& saved, Draft& draft) {
  const pci::Function* physical = function_of(draft.node, saved.back);
  if (physical == nullptr || saved.is_met()) {
    return;
  }
  const int count = field_in<int>(saved.back.after, "vfs");
  const int total = draft.node.settings.of(physical->address).total_vfs.value_or(0);
  if (const auto why = sriov::obstacle(draft, *physical, count, total); !why.empty()) {
    draft.stop("cannot-restore",
               fmt::format("{} cannot be given {}: {}.", physical->address, count_of(count, "VF"), why),
               {setting_key(saved.back.target, "driver")});
  }
  VfWishes& wishes = draft.vfs[physical->address];
  wishes.count = count;
  // A VF that had a driver was unbound by a step of its own, which has said so already.
  for (int number = 0; number < count && !sriov::uses_sriov_manage(draft.node, *physical); ++number) {
    wishes.bindings.try_emplace(number);
  }
}

gpuvet::Result<> gpuvet::change::add_vf_steps(Draft& draft) {
  for (const auto& [address, wishes] : draft.vfs) {
    TRY(sriov::VfPlanner(draft, *draft.node.tree.find(address), wishes).run());
  }
  return {};
}

gpuvet::change::Kind gpuvet::change::sriov_kind() {
  return {.section = "sriov", .plan = sriov::plan, .state = sriov::state, .steps = sriov_step_kinds()};
}
