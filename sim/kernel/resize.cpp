// Resizing a BAR. As in the kernel, a bridge window moves or grows only when nothing else lies in it.

#include "kernel/stores.hpp"

#include <algorithm>
#include <cerrno>

namespace gpusim::kernel {
namespace {

constexpr std::size_t k_prefetch_window = 15;
constexpr std::uint64_t k_prefetchable_64 = 0x10'2000, k_mebibyte = 1 << 20;

std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

bool follows_window(const Span& span) {
  return span.is_assigned() && (span.flags & k_prefetchable_64) == k_prefetchable_64;
}

// What stays where it is on a device's bus.
std::vector<Span> neighbours_of(const Device& device) {
  std::vector<Span> taken;
  for (const auto& other : devices_in(folder_of(device.folder))) {
    if (other.folder != device.folder) {
      std::ranges::copy_if(other.resources(), std::back_inserter(taken), &Span::is_assigned);
    }
  }
  std::ranges::sort(taken, {}, &Span::start);
  return taken;
}

// The windows that lead to a device's bus, the highest first.
std::vector<Span> windows_above(const Device& device) {
  if (const auto bridge = device.parent()) {
    return {bridge->resources().at(k_prefetch_window)};
  }
  const auto bounds = fact("windows", base_name(folder_of(device.folder))).value_or(Words());
  std::vector<Span> windows;
  for (std::size_t i = 0; i + 1 < bounds.size(); i += 2) {
    windows.push_back({parse_number(bounds[i]).value_or(0), parse_number(bounds[i + 1]).value_or(0)});
  }
  std::ranges::sort(windows, std::greater(), &Span::start);
  return windows;
}

std::optional<std::uint64_t> first_fit(const Device& top, std::uint64_t size, std::uint64_t alignment) {
  const auto taken = neighbours_of(top);
  for (const auto& window : windows_above(top)) {
    auto start = align_up(window.start, alignment);
    for (const auto& span : taken) {
      if (span.end >= start && span.start < start + size) {
        start = align_up(span.end + 1, alignment);
      }
    }
    if (start + size - 1 <= window.end) {
      return start;
    }
  }
  return std::nullopt;
}

void move_in_iomem(const Span& from, const Span& to, const std::string& name) {
  const auto line = [&](const Span& span) {
    return hex(span.start, 8) + "-" + hex(span.end, 8) + " : " + name;
  };
  auto map = load("/proc/iomem");
  if (const auto found = map.find(line(from)); found != std::string::npos) {
    store("/proc/iomem", map.replace(found, line(from).size(), line(to)));
  }
}

void move_window(const Device& bridge, std::uint64_t start, std::uint64_t size) {
  auto spans = bridge.resources();
  auto config = bridge.config();
  const Span window{start, start + size - 1, spans.at(k_prefetch_window).flags};
  move_in_iomem(spans[k_prefetch_window], window,
                "PCI Bus " + bridge.address().substr(0, 5) + hex(config.get(0x19, 1), 2));
  spans[k_prefetch_window] = window;
  config.set(0x24, 2, (window.start >> 16 & 0xfff0) | 1);
  config.set(0x26, 2, (window.end >> 16 & 0xfff0) | 1);
  config.set(0x28, 4, window.start >> 32);
  config.set(0x2c, 4, window.end >> 32);
  bridge.save(spans);
  bridge.save(config);
}

void record_bars(const Device& device, const std::vector<Span>& spans, unsigned bar, std::uint64_t code) {
  const auto before = device.resources();
  auto config = device.config();
  const auto sriov = config.extended_capability(Config::k_sriov);
  for (std::size_t i = 0; i < spans.size(); ++i) {
    if (follows_window(spans[i])) {
      config.set(i < 6 ? 0x10 + 4 * i : sriov + 0x24 + 4 * (i - 7), 8, spans[i].start | 0xc);
      move_in_iomem(before[i], spans[i], device.address());
    }
  }
  const auto first = config.extended_capability(Config::k_resizable_bar) + 8;
  for (std::size_t entry = 0; entry < config.get(first, 1) >> 5; ++entry) {
    if ((config.get(first + 8 * entry, 1) & 7) == bar) {
      config.set(first + 8 * entry + 1, 1, code);
    }
  }
  device.save(spans);
  device.save(config);
}

} // namespace

int store_resize(const Device& device, unsigned bar, std::string_view text) {
  const auto code = parse_number(text);
  if (!code) {
    return EINVAL;
  }
  if (!device.driver().empty() || device.number("sriov_numvfs") != 0) {
    return EBUSY;
  }
  const auto sizes = parse_number("0x" + load(device.file("resource" + std::to_string(bar) + "_resize")));
  if (*code >= 44 || (sizes.value_or(0) >> *code & 1) == 0) {
    return EINVAL;
  }
  auto spans = device.resources();
  if (!follows_window(spans.at(bar))) {
    return ENOENT;
  }
  spans[bar].end = spans[bar].start + (k_mebibyte << *code) - 1;

  // All the device's prefetchable BARs are released, and packed again with the largest first.
  std::vector<Span*> moving;
  for (auto& span : spans) {
    if (follows_window(span)) {
      moving.insert(std::ranges::upper_bound(moving, span.size(), std::greater(), &Span::size), &span);
    }
  }
  std::uint64_t total = 0;
  for (const Span* span : moving) {
    total += span->size();
  }
  total = align_up(total, k_mebibyte);
  std::vector<Device> released = {device};
  while (released.back().parent() && std::ranges::none_of(neighbours_of(released.back()), follows_window)) {
    released.push_back(*released.back().parent());
  }
  const auto start = first_fit(released.back(), total, moving.front()->size());
  if (!start) {
    const auto subject = "pci " + device.address() + ": BAR " + std::to_string(bar) + " [mem size 0x" +
                         hex(spans[bar].size(), 8) + " 64bit pref]: ";
    log_message(subject + "can't assign; no space");
    log_message(subject + "failed to assign");
    return ENOSPC;
  }
  auto next = *start;
  for (Span* span : moving) {
    *span = {next, next + span->size() - 1, span->flags};
    next = span->end + 1;
  }
  record_bars(device, spans, bar, *code);
  for (std::size_t i = 1; i < released.size(); ++i) {
    move_window(released[i], *start, total);
  }
  return 0;
}

} // namespace gpusim::kernel
