#include "base/units.hpp"
#include "compare/diff.hpp"
#include "compare/module_diff.hpp"
#include "model/privacy/boot_line.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet {
namespace {

using Settings = std::map<std::string, std::string>;

void diff_settings(const std::string& subject, const std::optional<Settings>& before,
                   const std::optional<Settings>& after, Diff& diff) {
  if (before.has_value() != after.has_value()) {
    diff.not_compared.insert(subject);
  }
  if (!before || !after) {
    return;
  }
  Settings both = *before;
  both.insert(after->begin(), after->end());
  for (const auto& [name, value] : both) {
    const auto value_on = [&](const Settings& side) {
      return side.contains(name) ? side.at(name) : "not set";
    };
    diff.compare({.subject = subject, .property = name}, value_on(*before), value_on(*after));
  }
}

bool names_one_unit(std::string_view setting) {
  auto name = to_lower(setting);
  std::erase_if(name, std::not_fn(is_alphanumeric));
  return contains_any(name, {"serialnum", "serialno", "servicetag", "assettag", "uuid", "macaddr"});
}

std::optional<Settings> firmware_of(const Node& node, Keep keep, bool other_host) {
  Settings settings;
  for (const auto& [name, value] : node.firmware_settings) {
    if (!other_host || !names_one_unit(name)) {
      settings[name] = shown_setting(name, value, keep);
    }
  }
  return settings.empty() ? std::nullopt : std::optional(settings);
}

std::optional<Settings> module_options_of(const Node& node) {
  if (!node.driver.loaded_options) {
    return std::nullopt;
  }
  Settings settings;
  for (const auto& [name, option] : *node.driver.loaded_options) {
    settings[name] = option.value.empty() ? "not set" : option.value;
  }
  return settings;
}

// Sizes only: firmware moves the windows freely.
std::optional<Settings> root_windows_of(const Node& node) {
  Settings settings;
  for (const auto& [bus, windows] : node.tree.root_windows) {
    for (const bool high : {false, true}) {
      std::uint64_t size = 0;
      for (const pci::Range& window : windows) {
        size += window.is_high() == high && window.start >= k_mib ? window.size : 0;
      }
      settings[fmt::format("{} {} 4 GiB", bus.str(), high ? "above" : "below")] =
          size == 0 ? "not set" : format_size(size);
    }
  }
  return settings.empty() ? std::nullopt : std::optional(settings);
}

// Nothing for what healthy boots log too, or what other differences already show.
std::optional<Weight> weight_of_event(const LogEvent& event) {
  using Event = LogEvent::Kind;
  switch (event.kind) {
  case Event::bar_failed:
  case Event::vf_bar_failed:
  case Event::link_limited:
  case Event::acs_override:
  case Event::bad_parameter: return std::nullopt;
  case Event::fell_off_bus:
  case Event::inaccessible:
  case Event::aer_uncorrectable:
  case Event::iommu_fault:
  case Event::xid: return Weight::high;
  default: return Weight::medium;
  }
}

void diff_logs(const Node& before, const Node& after, Diff& diff) {
  if (before.log.has_value() != after.log.has_value()) {
    diff.not_compared.insert("the kernel log");
  }
  if (!before.log || !after.log) {
    return;
  }
  // Across a reboot, an error that both boots log is no news, though its process and addresses differ.
  const bool same_boot = before.host.boot_id == after.host.boot_id;
  const auto key_of = [](const LogEvent& event) {
    return std::tuple{event.kind, event.device, event.number};
  };
  std::map<decltype(key_of(LogEvent{})), std::size_t> earlier;
  for (const LogEvent& event : before.log->events) {
    ++earlier[key_of(event)];
  }
  std::map<decltype(key_of(LogEvent{})), std::pair<std::size_t, const LogEvent*>> later;
  for (const LogEvent& event : after.log->events) {
    auto& [count, last] = later[key_of(event)];
    ++count;
    last = &event;
  }
  for (const auto& [key, seen] : later) {
    const auto [count, event] = seen;
    const auto weight = weight_of_event(*event);
    if (weight && count > earlier[key] && (same_boot || earlier[key] == 0)) {
      diff.differences.push_back({Difference::Kind::error, *weight,
                                  event->device ? event->device->str() : "kernel log", event->device,
                                  count_of(count - earlier[key], "new log line"), "", event->line});
    }
  }
}

} // namespace

void diff_host(const Node& before, const Node& after, Diff& diff) {
  const auto compare = [&](const char* name, auto read) {
    const auto value_on = [&](const Node& node) {
      return std::string(read(node)).empty() ? std::nullopt : std::optional<std::string>(read(node));
    };
    diff.compare({.subject = "host", .property = name}, value_on(before), value_on(after));
  };
  compare("model", [](const Node& node) { return node.host.model; });
  compare("board", [](const Node& node) { return node.host.board; });
  compare("BIOS", [](const Node& node) { return node.host.bios; });
  compare("kernel", [](const Node& node) { return node.host.kernel; });
  // The other side may show more: it is not redacted, or an earlier release redacted it.
  const Keep keep = before.redacted || after.redacted ? Keep::judged : Keep::harmless;
  if (before.redacted == after.redacted) {
    compare("command line",
            [&](const Node& node) { return shown_parameters(node.host.command_line.value_or(""), keep); });
  }
  compare("lockdown", [](const Node& node) { return node.host.lockdown; });
  compare("NVIDIA driver", [](const Node& node) {
    return node.driver.module_loaded == false ? "not loaded" : node.driver.module_version;
  });
  compare("NVIDIA module", [](const Node& node) { return node.driver.nvidia_module.loaded.kind; });
  compare("NVIDIA module's taint", [](const Node& node) { return node.driver.nvidia_module.taint; });
  diff_module_builds(before, after, diff);
  compare("CUDA", [](const Node& node) { return node.driver.cuda_version; });
  compare("NCCL", [](const Node& node) { return node.host.nccl_version; });
  diff_settings("BIOS attributes", firmware_of(before, keep, diff.other_host),
                firmware_of(after, keep, diff.other_host), diff);
  diff_settings("nvidia module options", module_options_of(before), module_options_of(after), diff);
  diff_settings("root windows", root_windows_of(before), root_windows_of(after), diff);
  diff_logs(before, after, diff);
}

} // namespace gpuvet
