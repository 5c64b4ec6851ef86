#include "base/units.hpp"
#include "gates/platform/rules.hpp"
#include "pci/address_space.hpp"

#include <algorithm>

namespace gpuvet::platform {
namespace {

using pci::Function;

// What a card maps when nothing has resized its aperture.
constexpr std::uint64_t k_boot_aperture = 256 * k_mib;

enum class Bar1Limit { firmware, no_room, no_high_mmio, vbios_cap, card_maximum, fixed, set_by_host, unseen };

bool is_fully_assigned(const Function& gpu) {
  return std::ranges::all_of(gpu.bars, [](const pci::Bar& bar) { return bar.start && bar.size; });
}

// A failure to place more than the BAR has now is a resize that fell back, whatever was "assigned"
// afterwards.
const LogEvent* refused_resize(const Node& node, const Function& gpu) {
  const pci::Bar* aperture = gpu.aperture();
  for (const auto kind : {LogEvent::Kind::resize_refused, LogEvent::Kind::bar_failed}) {
    for (const LogEvent* event : node.events(kind)) {
      const bool fell_back = aperture != nullptr
                                 ? event->number == aperture->index && event->value > aperture->size
                                 : kind == LogEvent::Kind::resize_refused;
      if (event->device == gpu.address && fell_back) {
        return event;
      }
    }
  }
  return nullptr;
}

std::optional<Bar1Limit> cause_of_small_aperture(const Facts& facts, const Function& gpu) {
  const pci::Bar* aperture = gpu.aperture();
  const std::uint64_t size = aperture != nullptr ? aperture->size.value_or(0) : 0;
  if (!is_fully_assigned(gpu) || (gpu.memory && size >= *gpu.memory)) {
    return std::nullopt;
  }
  if (refused_resize(facts.node, gpu) != nullptr) {
    return Bar1Limit::no_room;
  }
  if (aperture == nullptr || (!gpu.memory && size > k_boot_aperture)) {
    return std::nullopt;
  }
  const pci::ResizableBar* resizable = gpu.resizable_bar(aperture->index);
  if (resizable == nullptr) {
    return facts.is_guest()                ? Bar1Limit::set_by_host
           : gpu.sight == pci::Sight::full ? Bar1Limit::fixed
                                           : Bar1Limit::unseen;
  }
  if (resizable->largest() <= size) {
    return size <= k_boot_aperture ? Bar1Limit::vbios_cap : Bar1Limit::card_maximum;
  }
  if (facts.is_guest()) {
    return Bar1Limit::set_by_host;
  }
  if (pci::high_mmio(facts.node.tree) == pci::HighMmio::absent) {
    return Bar1Limit::no_high_mmio;
  }
  // A twin with a larger aperture shows that the firmware does resize.
  const bool twin_is_larger = std::ranges::any_of(facts.gpus, [&](const Function* twin) {
    return twin->same_model(gpu) && twin->aperture() != nullptr && twin->aperture()->size > size;
  });
  return twin_is_larger ? Bar1Limit::no_room : Bar1Limit::firmware;
}

struct Explanation {
  std::string_view reason;
  std::string_view advice;
};

// In the order of Bar1Limit.
constexpr Explanation k_bar1_explanations[] = {
    {"the card offers more, so it is a firmware setting",
     "Turn on Above 4G Decoding, then Resizable BAR, in the firmware, and power the machine off and "
     "on. `sudo gpuvet plan --fix bar1-small` shows the next step, which needs no reboot where the "
     "windows have room already."},
    {"the window above it has no room for more",
     "Turn on Above 4G Decoding and Resizable BAR in the firmware and raise its high MMIO size, so "
     "that it reserves the room at boot. pci=realloc=on is worth one try."},
    {"no window lies above 4 GiB, so Above 4G Decoding looks off",
     "Turn on Above 4G Decoding in the firmware, then Resizable BAR, one change at a time."},
    {"the card's VBIOS offers no more, so no motherboard setting can help",
     "Ask the card's maker for a VBIOS with Resizable BAR."},
    {"that is already the card's maximum, so no firmware setting can help",
     "Stop changing firmware settings: the card cannot map more."},
    {"the card has no Resizable BAR", "No motherboard setting can help."},
    {"a guest gets the size that its host set", "Run gpuvet on the host, and resize the BAR there."},
    {"the input does not show what the card offers",
     "Run as root, or give the output of `sudo lspci -nnvvv`."}};

std::vector<std::string> aperture_evidence(const Node& node, const Function& gpu, Bar1Limit cause) {
  std::vector<std::string> evidence;
  if (const pci::Bar* aperture = gpu.aperture()) {
    auto& line = evidence.emplace_back(
        fmt::format("{} BAR {}: {}", gpu.address, aperture->index, format_size(*aperture->size)));
    if (const auto* resizable = gpu.resizable_bar(aperture->index)) {
      line += fmt::format(", resizable up to {}", format_size(resizable->largest()));
    }
    line += gpu.memory ? fmt::format(", for {} of memory", format_size(*gpu.memory)) : "";
  }
  if (const LogEvent* refusal = refused_resize(node, gpu)) {
    evidence.push_back("log: " + refusal->line);
  }
  if (cause != Bar1Limit::no_room) {
    return evidence;
  }
  if (const auto bridges = node.tree.ancestors(gpu); !bridges.empty() && bridges.back()->bridge) {
    evidence.push_back(
        fmt::format("the window of bridge {} is {}", bridges.back()->address,
                    format_size(bridges.back()->bridge->prefetchable.value_or(pci::Range{}).size)));
  }
  const auto root = node.tree.root_bus(gpu);
  if (const auto offered =
          root ? pci::AddressSpace(node.tree).offered(*root, pci::Pool::high) : std::nullopt) {
    evidence.push_back(fmt::format("root bus {} offers {}", root->str(), format_size(*offered)));
  }
  return evidence;
}

std::string describe_map(const Function& gpu) {
  std::vector<std::string> sizes;
  sizes.reserve(gpu.bars.size());
  for (const pci::Bar& bar : gpu.bars) {
    sizes.push_back(fmt::format("BAR {} {}", bar.index, format_size(*bar.size)));
  }
  return join(sizes, ", ");
}

} // namespace

void check_aperture_sizes(const Facts& facts, Findings& findings) {
  std::map<std::pair<Bar1Limit, std::uint64_t>, pci::Functions> groups;
  for (const Function* gpu : facts.gpus) {
    if (const auto cause = cause_of_small_aperture(facts, *gpu)) {
      groups[{*cause, gpu->aperture() != nullptr ? *gpu->aperture()->size : 0}].push_back(gpu);
    }
  }
  for (const auto& [key, gpus] : groups) {
    const auto [cause, size] = key;
    // Only P2P through BAR1 needs the whole of memory mapped, so with no PCIe peer this is no hazard.
    const bool has_peer = std::ranges::any_of(facts.pairs, [&](const Pair& pair) {
      return pair.uses_pcie() && std::ranges::count(gpus, pair.route.from) != 0;
    });
    const bool can_grow = cause == Bar1Limit::firmware || cause == Bar1Limit::no_high_mmio;
    auto [reason, advice] = k_bar1_explanations[static_cast<std::size_t>(cause)];
    if (cause == Bar1Limit::no_room && size != 0 && refused_resize(facts.node, *gpus.front()) != nullptr) {
      reason = "a resize was refused, since the window above it has no room for more";
    }
    Finding finding{
        .id = "bar1-small",
        .severity = cause == Bar1Limit::no_room || (can_grow && has_peer) ? Severity::warn : Severity::info,
        .subjects = pci::addresses_of(gpus),
        .summary = fmt::format("BAR1 of {} {}: {}.", facts.names(gpus),
                               size != 0 ? "is " + format_size(size) : "could not be resized", reason),
        .expected = "a BAR1 that covers GPU memory, if P2P is to go through it",
        .observed = size != 0 ? format_size(size) : "a refused resize, which only the log shows",
        .advice = std::string(advice)};
    for (const Function* gpu : gpus) {
      append(finding.evidence, aperture_evidence(facts.node, *gpu, cause));
    }
    findings.push_back(std::move(finding));
  }
}

void check_identical_maps(const Facts& facts, Findings& findings) {
  pci::Functions left;
  std::ranges::copy_if(facts.gpus, std::back_inserter(left),
                       [](const Function* gpu) { return gpu->bars_known && is_fully_assigned(*gpu); });
  while (!left.empty()) {
    const Function* model = left.front();
    std::map<std::string, pci::Functions> by_map;
    pci::Functions twins;
    std::erase_if(left, [&](const Function* gpu) {
      const bool is_twin = gpu == model || gpu->same_model(*model);
      if (is_twin) {
        by_map[describe_map(*gpu)].push_back(gpu);
        twins.push_back(gpu);
      }
      return is_twin;
    });
    if (by_map.size() < 2) {
      continue;
    }
    Finding finding{
        .id = "bar-mismatch",
        .subjects = pci::addresses_of(twins),
        .summary = fmt::format("{} are the same model, but their BARs differ.", facts.names(twins)),
        .expected = "the same BAR sizes on identical cards",
        .observed = fmt::format("{} different maps", by_map.size()),
        .advice = "Compare their VBIOS versions, then swap two cards: a fault that stays with the slot "
                  "is a lack of address space. `gpuvet bars` shows the windows."};
    for (const auto& [map, gpus] : by_map) {
      finding.evidence.push_back(fmt::format("{}: {}", facts.names(gpus), map));
    }
    findings.push_back(std::move(finding));
  }
}

} // namespace gpuvet::platform
