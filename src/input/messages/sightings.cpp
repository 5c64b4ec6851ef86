#include "input/messages/sightings.hpp"

#include "model/messages/kernel_rows.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>

namespace gpuvet::messages {
namespace {

constexpr std::string_view k_gpu_and_nic_drivers[] = {"nvidia",    "nvidia-nvswitch",
                                                      "nouveau",   "nova-core",
                                                      "NovaCore",  "amdgpu",
                                                      "kfd",       "i915",
                                                      "xe",        "mlx4_core",
                                                      "mlx5_core", "efa",
                                                      "bnxt_re",   "nvgrace_gpu_vfio_pci"};
// These speak for any device.
constexpr std::string_view k_bus_drivers[] = {"pci",         "pcieport", "pciehp",  "pci-stub",
                                              "pci-pf-stub", "dpc",      "vfio-pci"};

struct NamedDevice {
  pci::Address address;
  std::string_view driver; // in "driver 0000:41:00.0: text"
};

// The first address that has its domain, which tells it from a time of day.
std::optional<NamedDevice> device_named_in(std::string_view line) {
  constexpr std::size_t shortest_domain = 4;
  for (auto colon = line.find(':'); colon != std::string_view::npos; colon = line.find(':', colon + 1)) {
    auto start = colon;
    while (start > 0 && hex_value(line[start - 1]) >= 0) {
      --start;
    }
    Scanner scanner(line.substr(start));
    const auto address = colon - start >= shortest_domain ? pci::scan_address(scanner) : std::nullopt;
    if (!address || (!scanner.done() && is_digit(scanner.rest().front()))) {
      continue;
    }
    const auto head = line.substr(0, start);
    const bool is_prefix = head.ends_with(' ') && trim(head).find_first_of(" :") == std::string_view::npos;
    return NamedDevice{*address, is_prefix && scanner.skip(":") ? trim(head) : ""};
  }
  // The IOMMUs leave the domain out.
  Scanner scanner(line);
  const bool has_sender = scanner.skip_past("Request device [") ||
                          (scanner.skip_past("Event logged [") && scanner.skip_past(" device="));
  const auto sender = has_sender ? pci::scan_address(scanner) : std::nullopt;
  return sender ? std::optional(NamedDevice{*sender}) : std::nullopt;
}

Sighting::Speaker speaker_of(std::string_view driver) {
  if (driver.empty() || std::ranges::count(k_bus_drivers, driver) != 0) {
    return Sighting::Speaker::unknown;
  }
  return std::ranges::count(k_gpu_and_nic_drivers, driver) != 0 ? Sighting::Speaker::gpu_or_nic_driver
                                                                : Sighting::Speaker::other_driver;
}

bool is_always_silent(const Message& row) {
  return row.weight == Weight::silent && row.cases.front().when == When::never &&
         std::ranges::count(kernel_recoveries(), row.id, &Recovery::success) == 0;
}

// A failure that a success has put an end to is counted afresh.
void forget_settled(const Sighting& latest, std::vector<Sighting>& sightings) {
  for (const Recovery& recovery : kernel_recoveries()) {
    const auto is_success = [&](const Sighting& other) { return other.row->id == recovery.success; };
    const bool came_before = recovery.in_any_order && contains(recovery.settles, latest.row->id) &&
                             std::ranges::any_of(sightings, is_success);
    if (!is_success(latest) && !came_before) {
      continue;
    }
    const auto settled = split_words(recovery.settles);
    for (Sighting& failure : sightings) {
      if (std::ranges::count(settled, failure.row->id) != 0 &&
          (!latest.device || !failure.device || latest.device == failure.device)) {
        failure.count = 0;
      }
    }
  }
}

// It matches the same row, and names the same device.
std::string known_words_of(const Match& match, const std::optional<NamedDevice>& device) {
  auto words = replace_all(match.pattern, "*", fmt::format(" {} ", k_withheld));
  if (!match.number.empty()) {
    words += fmt::format(" {}", match.number);
  }
  if (!device) {
    return words;
  }
  return device->driver.empty() ? fmt::format("{} ({})", words, device->address)
                                : fmt::format("{} {}: {}", device->driver, device->address, words);
}

} // namespace

std::string quoted_line(std::string_view line, std::size_t at) {
  constexpr std::size_t longest = 240;
  constexpr std::size_t lead = 60;
  constexpr std::size_t sign = 12;
  const auto shown = without_bare_secrets(without_credentials(line));
  const auto is_inside_character = [&](std::size_t i) {
    return i < shown.size() && (shown[i] & 0xc0) == 0x80;
  };
  // Withholding a credential moves what follows it.
  at = shown == line ? at : std::min(shown.find(line.substr(at, sign)), shown.size());
  std::size_t start = shown.size() <= longest ? 0 : std::min(at - std::min(at, lead), shown.size() - longest);
  std::size_t end = std::min(start + longest, shown.size());
  while (is_inside_character(start)) {
    ++start;
  }
  while (end > start && is_inside_character(end)) {
    --end;
  }
  return fmt::format("{}{}{}", start > 0 ? "..." : "",
                     printable(shown.substr(start, std::max(end, start) - start)),
                     end < shown.size() ? "..." : "");
}

Sighting* add_sighting(std::string_view line, const Match& match, Sightings& sightings,
                       std::optional<pci::Address> device) {
  constexpr std::size_t most_places = 4096; // Beyond that, lines are counted by their row alone.
  if (is_always_silent(*match.row)) {
    return nullptr;
  }
  const auto named = device_named_in(line);
  if (!device && named) {
    device = named->address;
  }
  if (sightings.list.size() >= most_places && !sightings.places.contains({match.row, device})) {
    device.reset();
  }
  const auto [place, is_new] = sightings.places.try_emplace({match.row, device}, sightings.list.size());
  if (is_new) {
    sightings.list.push_back({.row = match.row,
                              .device = device,
                              .speaker = speaker_of(named ? named->driver : ""),
                              .from_kernel = match.is_kernels,
                              .line = quoted_line(line, match.start),
                              .known_words = known_words_of(match, named)});
  }
  Sighting& sighting = sightings.list[place->second];
  ++sighting.count;
  forget_settled(sighting, sightings.list);
  return &sighting;
}

void read_kernel_message(std::string_view message, std::size_t repeats, std::size_t earlier_events,
                         KernelLog& log) {
  LogEvent* event = log.events.size() > earlier_events ? &log.events.back() : nullptr;
  if (event != nullptr && event->kind == LogEvent::Kind::inaccessible) {
    event = nullptr; // No rule reports it for a device that only an excerpt names.
  }
  if (event != nullptr && event->kind != LogEvent::Kind::driver_error) {
    return;
  }
  const auto match = match_line(message, Printer::kernel);
  if (!match) {
    return;
  }
  Sighting* sighting =
      add_sighting(message, *match, log.messages, event != nullptr ? event->device : std::nullopt);
  if (sighting != nullptr && sighting->count != 0) {
    sighting->count += repeats - 1;
  }
  if (event != nullptr) {
    event->in_table = true;
  }
  if (event != nullptr && sighting != nullptr) {
    sighting->is_driver_error = true;
    sighting->counts_untaken_gpus = event->cause == LogEvent::Cause::probe_failed;
  }
}

std::optional<std::string> judged_kernel_message(std::string_view message) {
  const auto match = match_line(message, Printer::kernel);
  if (!match || is_always_silent(*match->row)) {
    return std::nullopt;
  }
  // The module's prefix shows that it has started.
  const auto words = known_words_of(*match, device_named_in(message));
  return message.starts_with("NVRM: ") && !words.starts_with("NVRM: ") ? "NVRM: " + words : words;
}

void keep_known_words(Node& node) {
  const auto reduce = [](Sightings& sightings) {
    for (Sighting& sighting : sightings.list) {
      sighting.line = sighting.known_words;
    }
  };
  reduce(node.output.messages);
  if (node.log) {
    reduce(node.log->messages);
  }
  if (!node.output.unread.empty()) {
    node.output.unread = {std::string(k_withheld)};
  }
}

} // namespace gpuvet::messages
