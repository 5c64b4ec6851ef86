#include "base/scanner.hpp"
#include "base/units.hpp"
#include "change/kinds/firmware/settings.hpp"
#include "change/kinds/probing.hpp"
#include "evidence/paths.hpp"
#include "pci/address_space.hpp"

#include <algorithm>
#include <bit>
#include <cerrno>

namespace gpuvet::change::bars {
namespace {

constexpr int k_kernel_not_supported = 524; // ENOTSUPP, which has no text outside the kernel
constexpr const char* k_moves_bars = "the device's other BARs and the windows above it may move";

std::string size_word(std::uint64_t size) {
  return replace_all(replace_all(format_size(size), " ", ""), "iB", "");
}

std::string offered_sizes(const pci::ResizableBar& resizable) {
  std::vector<std::string> sizes;
  for (int bit = 0; bit < 44; ++bit) {
    if ((resizable.supported >> bit & 1) != 0) {
      sizes.push_back(size_word(k_mib << bit));
    }
  }
  return join(sizes, ", ");
}

Result<const pci::Bar*> chosen_bar(const Yaml& entry, const pci::Function& function) {
  const Yaml* index = entry.find("bar");
  const pci::Bar* bar = index != nullptr
                            ? function.bar(static_cast<int>(std::min<std::uint64_t>(TRY(index->number()), 6)))
                            : function.aperture();
  if (bar == nullptr) {
    return entry.error(fmt::format("{} has no such BAR; `gpuvet bars` lists them", function.address));
  }
  return bar;
}

Result<std::uint64_t> chosen_size(const Yaml& value, const pci::Function& function, const pci::Bar& bar) {
  const pci::ResizableBar* resizable = function.resizable_bar(bar.index);
  const bool wants_most = value.text().value_or("") == "max";
  const std::uint64_t size = !wants_most            ? TRY(value.size())
                             : resizable != nullptr ? resizable->largest()
                                                    : bar.size.value_or(0);
  if (size == bar.size) {
    return size;
  }
  if (resizable == nullptr) {
    return value.error(fmt::format("BAR {} of {} is not resizable", bar.index, function.address));
  }
  if (!std::has_single_bit(size) || (resizable->supported & size / k_mib) == 0) {
    return value.error(fmt::format("BAR {} of {} cannot be {}; it offers {}", bar.index, function.address,
                                   format_size(size), offered_sizes(*resizable)));
  }
  return size;
}

// `resized` is the tree with every planned size.
const pci::Function* small_shared_window(const pci::Tree& resized, const pci::Function& function,
                                         pci::Pool pool) {
  const pci::AddressSpace space(resized);
  const auto children = resized.children();
  for (const pci::Function* bridge : resized.ancestors(function)) {
    const auto window = bridge->bridge ? bridge->bridge->prefetchable : std::nullopt;
    if (bridge->address != function.parent && children.at(bridge->address).size() > 1 && window &&
        space.below_bridge(*bridge, pool).size > window->size) {
      return bridge;
    }
  }
  return nullptr;
}

Result<> check_room(Draft& draft, const Yaml& entry, const pci::Tree& resized, const pci::Function& function,
                    int index) {
  const pci::AddressSpace space(resized);
  const auto pool = pci::pool_of(*function.bar(index));
  const auto root = resized.root_bus(function);
  const auto offered = root ? space.offered(*root, pool) : std::nullopt;
  if (const auto needed = offered ? space.on_root_bus(*root, pool).size : 0; offered && needed > *offered) {
    return entry.error(
        fmt::format("root bus {} would need {}, and the firmware gives it {}. Turn on Above 4G Decoding "
                    "and Resizable BAR there, and raise its high MMIO size",
                    root->str(), format_size(needed), format_size(*offered)));
  }
  if (const pci::Function* bridge = small_shared_window(resized, function, pool)) {
    draft.note(
        fmt::format("The window of {} is too small, and other devices share it. The kernel cannot move "
                    "those, so expect it to refuse: then only the firmware can resize.",
                    bridge->address));
  }
  return {};
}

Result<> plan_device(Draft& draft, const Yaml& entry, const pci::Function& function,
                     std::optional<pci::Tree>& resized) {
  if (!require_registers(draft, function)) {
    return {};
  }
  const pci::Bar* bar = TRY(chosen_bar(entry, function));
  const auto size = TRY(chosen_size(*TRY(entry.at("size")), function, *bar));
  TRY(draft.claim(entry, fmt::format("BAR {} of {}", bar->index, function.address), format_size(size)));
  keep_for_device(draft, "bars", function, {{"bar", bar->index}, {"size", size_word(size)}});
  if (bar->index == 1) {
    draft.bar1_sizes[function.address] = size;
  }
  if (size == bar->size || (resized && resized->find(function.address)->bar(bar->index)->size == size)) {
    return {};
  }
  if (!bar->start || !bar->size) {
    return entry.error(
        fmt::format("BAR {} of {} has no address, and a resize could not be undone; see `gpuvet check`",
                    bar->index, function.address));
  }
  if (!resized) {
    resized = draft.node.tree;
  }
  resized->find(function.address)->ensure_bar(bar->index).size = size;
  if (size > bar->size) {
    TRY(check_room(draft, entry, *resized, *resized->find(function.address), bar->index));
  }
  draft.treats("BAR sizes");
  draft.detached.insert(function.address);
  stop_where_risky(draft);
  draft.add(Phase::configure, {.kind = "bar-size",
                               .target = device_target(draft.node, function),
                               .setting = fmt::format("BAR {}", bar->index),
                               .before = {{"size", *bar->size}},
                               .after = {{"size", size}},
                               .detail = {{"bar", bar->index}},
                               .disturbs = k_moves_bars});
  return {};
}

Result<> plan(const Yaml& section, Draft& draft) {
  std::optional<pci::Tree> resized;
  for (const Yaml* entry : TRY(section.items())) {
    for (const pci::Function* function : TRY(devices_of(draft, *entry, {"device", "bar", "size"}))) {
      TRY(plan_device(draft, *entry, *function, resized));
    }
  }
  return {};
}

const pci::ResizableBar* resizable_aperture(const pci::Function& function) {
  const pci::Bar* bar = function.aperture();
  return bar != nullptr && bar->size && !function.reads_all_ones ? function.resizable_bar(bar->index)
                                                                 : nullptr;
}

Json state(const Node& node) {
  Json entries;
  for (const pci::Function* gpu : node.gpus()) {
    if (const auto* resizable = resizable_aperture(*gpu)) {
      entries.push_back({{"device", gpu->address.str()},
                         {"bar", resizable->index},
                         {"size", size_word(*gpu->aperture()->size)}});
    }
  }
  return entries;
}

// Where the kernel has no room, the firmware's kind has the cure.
Json fix(const Node& node, const Finding& finding) {
  Json entries;
  for (const pci::Address& subject :
       kernel_can_resize(node) ? finding.subjects : std::vector<pci::Address>{}) {
    const pci::Function* gpu = node.tree.find(subject);
    if (const auto size = gpu != nullptr ? firmware::full_aperture(*gpu) : std::nullopt;
        size && size > gpu->aperture()->size) {
      entries.push_back({{"device", subject.str()}, {"size", size_word(*size)}});
    }
  }
  return entries;
}

bool was_refused_room(const Node& node, const pci::Function& gpu) {
  return std::ranges::any_of(std::array{LogEvent::Kind::resize_refused, LogEvent::Kind::bar_failed},
                             [&](auto kind) {
                               return std::ranges::any_of(node.events(kind), [&](const LogEvent* event) {
                                 return event->device == gpu.address && event->value > gpu.aperture()->size;
                               });
                             });
}

// resourceN_resize came with Linux 6.1.
bool is_too_old(std::string_view release) {
  Scanner scanner(release);
  const auto major = scanner.decimal<int>();
  const auto minor = scanner.skip(".") ? scanner.decimal<int>() : std::nullopt;
  return major && minor && std::pair(*major, *minor) < std::pair(6, 1);
}

Result<std::string> resize_file(const Machine& machine, const Step& step) {
  return paths::device(TRY(address_of(machine, step)),
                       fmt::format("resource{}_resize", field_in<int>(step.detail, "bar")));
}

Result<Json> read(const Machine& machine, const Step& step) {
  const auto table = TRY(machine.text(paths::device(TRY(address_of(machine, step)), "resource")));
  const auto lines = split_lines(table);
  const auto index = field_in<std::size_t>(step.detail, "bar");
  Scanner scanner(index < lines.size() ? lines[index] : "");
  const auto start = parse_hex(scanner.word()).value_or(0);
  const auto last = parse_hex(scanner.word()).value_or(0);
  return Json{{"size", start == 0 ? 0 : last - start + 1}};
}

Result<Written> write(const Machine& machine, const Step& step) {
  if (is_growth(step)) {
    return Written::done;
  }
  const int bit = std::countr_zero(field_in<std::uint64_t>(step.after, "size") / k_mib);
  TRY(explained(
      machine.store(TRY(resize_file(machine, step)), std::to_string(bit)),
      {{ENOSPC, "the window above the device cannot grow that far, so only the firmware can make room"},
       {ENOENT, "the kernel found no window to resize"},
       {EBUSY, "a driver is bound to the device, or it has VFs"},
       {EINVAL, "the device does not offer this size"},
       {k_kernel_not_supported, "the firmware demands that its layout be kept, so resize there"}}));
  return Written::done;
}

Result<> rehearse(const Machine& machine, const Step& step) {
  if (!is_growth(step) && !machine.exists(TRY(resize_file(machine, step)))) {
    return failure(Error::Kind::absent, "this kernel cannot resize the BAR; that came with Linux 6.1");
  }
  return {};
}

bool has_size(const Json& present, const Json& wanted) {
  return wanted.contains("or_more") ? present.at("size") >= wanted.at("size") : same_value(present, wanted);
}

// A resize releases the BAR first.
bool is_own(const Step* last, const Json& present) {
  return is_left_by(last, present) || (last->progress != Progress::done && present.at("size") == 0);
}

void aim(const Saved& saved, Draft& draft) {
  const pci::Function* function = function_of(draft.node, saved.back);
  // What only the driver has grown, it would grow again.
  if (function == nullptr || saved.is_met() ||
      (is_growth(saved.taken.front()) && grows_bar1(draft, *function))) {
    return;
  }
  if (field_in<int>(saved.back.detail, "bar") == 1) {
    draft.bar1_sizes[function->address] = field_in<std::uint64_t>(saved.back.after, "size");
  }
  draft.detached.insert(function->address);
  Step step = saved.back;
  step.disturbs = k_moves_bars;
  draft.add(Phase::configure, std::move(step));
}

// The write evicts the console's framebuffer, even with no driver bound and even if it fails.
Stops guard(const Node& node, const Step& step, std::span<const Step> /*earlier*/) {
  const pci::Function* function = function_of(node, step);
  if (function != nullptr && !is_growth(step) && node.settings.of(function->address).boot_vga) {
    return {{"system-device",
             fmt::format("{} drives the console, which a resize would end.", node.label(*function))}};
  }
  return {};
}

} // namespace
} // namespace gpuvet::change::bars

bool gpuvet::change::kernel_can_resize(const Node& node) {
  const pci::Tree resized = firmware::with_full_apertures(node);
  return !bars::is_too_old(node.host.kernel) && !firmware::high_shortage(resized) &&
         std::ranges::none_of(node.gpus(), [&](const pci::Function* gpu) {
           const auto full = firmware::full_aperture(*gpu);
           return full && full > gpu->aperture()->size &&
                  (node.settings.of(gpu->address).boot_vga || bars::was_refused_room(node, *gpu) ||
                   bars::small_shared_window(resized, *gpu, pci::Pool::high) != nullptr);
         });
}

gpuvet::change::Kind gpuvet::change::bars_kind() {
  const auto show = [](const Step& step, const Json& value) {
    const auto size = field_in<std::uint64_t>(value, "size");
    return fmt::format("{} {}", step.setting,
                       value.contains("or_more") ? "as large as NVIDIA's driver can make it"
                       : size == 0               ? "unassigned"
                                                 : "of " + format_size(size));
  };
  return {.section = "bars",
          .plan = bars::plan,
          .state = bars::state,
          .steps = {{.name = "bar-size",
                     .show = show,
                     .read = bars::read,
                     .write = bars::write,
                     .matches = bars::has_size,
                     .aim = bars::aim,
                     .is_own = bars::is_own,
                     .guard = bars::guard,
                     .rehearse = bars::rehearse}},
          .boot_stage = [](const Json&) { return BootStage::early; },
          .cures = {"bar1-small"},
          .fix = bars::fix};
}
