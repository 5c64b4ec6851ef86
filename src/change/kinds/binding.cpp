#include "change/kinds/binding.hpp"

#include "change/plan/holders.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/paths.hpp"
#include "input/decode.hpp"
#include "model/guests.hpp"

#include <algorithm>
#include <cerrno>
#include <ranges>

namespace gpuvet::change {
namespace {

std::string driver_file(const std::string& driver, std::string_view file) {
  return fmt::format("{}/{}{}", paths::k_pci_drivers, driver, file);
}

Result<Binding> read_binding(const Machine& machine, const pci::Address& device) {
  return Binding{TRY(machine.link_name(paths::device(device, "driver"))),
                 parse_driver_override(TRY(machine.text(paths::device(device, "driver_override"))))};
}

Result<Json> read_driver(const Machine& machine, const Step& step) {
  auto device = address_of(machine, step);
  return device.is(Error::Kind::absent) ? Binding{}.json()
                                        : TRY(read_binding(machine, TRY(std::move(device)))).json();
}

Result<> force_driver(const Machine& machine, const pci::Address& device, const std::string& name) {
  if (TRY(read_binding(machine, device)).forced == name) {
    return {};
  }
  return explained(machine.store(paths::device(device, "driver_override"), name), {});
}

Result<> bind_driver(const Machine& machine, const pci::Address& device, const Binding& wanted) {
  // Forcing any other driver would let it loose on a device that it does not know. But with autoprobe off, a
  // VF takes no driver unless forced.
  const bool needs_force =
      wanted.forced == wanted.driver || is_stub_driver(wanted.driver) ||
      machine.text(paths::device(device, "physfn/sriov_drivers_autoprobe")).value_or("") == "0";
  if (wanted.driver == k_default_driver) {
    TRY(force_driver(machine, device, ""));
    return explained(machine.store("/sys/bus/pci/drivers_probe", device.str()), {});
  }
  TRY(force_driver(machine, device, needs_force ? wanted.driver : ""));
  if (!machine.exists(driver_file(wanted.driver, ""))) {
    TRY(machine.modprobe({wanted.driver}));
  }
  if (TRY(read_binding(machine, device)).driver == wanted.driver) {
    return {};
  }
  return explained(machine.store(driver_file(wanted.driver, "/bind"), device.str()),
                   {{ENODEV, "the driver does not support this device"},
                    {EBUSY, "another driver has the device, or it has VFs, or a guest owns its IOMMU group"},
                    {EINVAL, "the driver's probe refused the device; vfio needs an IOMMU"},
                    {ENOENT, "the driver is not loaded"}});
}

Result<Written> write_driver(const Machine& machine, const Step& step) {
  const auto device = TRY(address_of(machine, step));
  const auto wanted = Binding::from(step.after);
  const auto present = TRY(read_binding(machine, device));
  if (!present.driver.empty() && present.driver != wanted.driver) {
    TRY(check_unheld(machine, device));
    TRY(explained(machine.store(driver_file(present.driver, "/unbind"), device.str()),
                  {{ENODEV, "the driver no longer has the device"}}));
  }
  if (!wanted.driver.empty() && present.driver != wanted.driver) {
    TRY(bind_driver(machine, device, wanted));
    // The kernel reports a probe as done also when no driver took the device.
    if (step.detail.contains("needs_driver") && TRY(read_binding(machine, device)).driver.empty()) {
      return failure(
          Error::Kind::failed,
          "no loaded driver took the device; name its driver in place of `default`, to have it loaded");
    }
  }
  TRY(force_driver(machine, device, wanted.forced));
  return Written::done;
}

Stops guard_driver(const Node& node, const Step& step, std::span<const Step> earlier) {
  const pci::Function* function = function_of(node, step);
  const auto wanted = Binding::from(step.after).driver;
  const bool is_new = step.target.vf && std::ranges::any_of(earlier, [&](const Step& other) {
                        return other.kind == "sriov-vfs" && other.target.path == step.target.path;
                      });
  if (function == nullptr || is_new) {
    return {};
  }
  const auto present = driver_after(node, *function, earlier);
  const bool unbinds = !present.empty() && present != wanted;
  // The console's framebuffer needs no driver, and vfio would take its BAR.
  const bool takes_console =
      present.empty() && is_stub_driver(wanted) && node.settings.of(function->address).boot_vga;
  Stops stops = unbinds || takes_console ? unbind_stops(node, *function, earlier) : Stops{};
  if (const int vfs = vf_count_after(node, *function, earlier);
      vfs > 0 && (unbinds || (present != wanted && contains(wanted, "vfio")))) {
    stops.push_back({"live-vfs",
                     fmt::format("{} is the physical function of {}, which depend on its driver. Give it "
                                 "`vfs: 0` in the sriov section.",
                                 node.label(*function), count_of(vfs, "VF")),
                     {setting_key(step.target, "sriov-vfs")}});
  }
  return stops;
}

std::string show_driver(const Step& /*step*/, const Json& value) {
  const auto binding = Binding::from(value);
  const auto name = binding.driver.empty()               ? "no driver"
                    : binding.driver == k_default_driver ? "its default driver"
                                                         : binding.driver;
  return binding.forced.empty() || binding.forced == binding.driver
             ? name
             : fmt::format("{} (override {})", name, binding.forced);
}

// A move takes several writes, and can be cut short between any two.
bool is_halfway(const Step& step, const Binding& present) {
  const auto from = Binding::from(step.before);
  const auto to = Binding::from(step.after);
  const auto is_among = [](const std::string& name, std::initializer_list<std::string> names) {
    return std::ranges::count(names, name) != 0;
  };
  return is_among(present.driver, {"", from.driver, to.driver}) &&
         is_among(present.forced, {"", from.forced, to.forced, to.driver});
}

bool is_own_binding(const Step* last, const Json& value) {
  const auto present = Binding::from(value);
  if (last == nullptr) { // A VF has what it was created with, unless somebody chose otherwise.
    return Binding::named(k_default_driver).is_met_by(present);
  }
  if (last->progress != Progress::done) {
    return is_left_by(last, value) || is_halfway(*last, present);
  }
  return is_left_by(last, value) && !(present.driver.empty() && last->detail.contains("needs_driver"));
}

void aim_driver(const Saved& saved, Draft& draft) {
  const Target& target = saved.back.target;
  const auto address = pci::parse_address(target.address).value_or(pci::Address{});
  if (target.vf) {
    draft.vfs[address].bindings[*target.vf] = Binding::from(saved.back.after);
  } else {
    draft.bindings[address] = Binding::from(saved.back.after);
  }
}

} // namespace

Binding Binding::of(const Node& node, const pci::Function& function) {
  return {function.driver.value_or(""), node.settings.of(function.address).driver_override};
}

Binding Binding::from(const Json& value) {
  return {text_in(value, "driver"), text_in(value, "override")};
}

Binding Binding::named(const std::string& word) {
  return {word == k_no_driver ? "" : word, is_stub_driver(word) ? word : ""};
}

Json Binding::json() const {
  return {{"driver", or_null(driver)}, {"override", or_null(forced)}};
}

bool Binding::is_met_by(const Binding& present) const {
  return forced == present.forced &&
         (driver == k_default_driver ? !is_stub_driver(present.driver) : driver == present.driver);
}

bool is_stub_driver(std::string_view name) {
  return contains(name, "vfio") || name.ends_with("-stub");
}

std::string vfio_driver_for(const pci::Function& function) {
  const auto variant = needed_vfio_variant(function);
  return variant.empty() ? "vfio-pci" : std::string(variant);
}

Result<std::string> parse_driver(const Yaml& value) {
  const std::string name(trim(TRY(value.text())));
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
  };
  if (name.empty() || name.front() == '-' || !std::ranges::all_of(name, is_plain)) {
    return value.error(
        fmt::format("'{}' is not a driver's name; give one such as vfio-pci, or none or default", name));
  }
  // A variant's folder in sysfs has underscores, where its module's file has hyphens.
  if (name.ends_with("-vfio-pci")) {
    return replace_all(name, "-", "_");
  }
  return name == "vfio_pci" || name == "pci_stub" ? replace_all(name, "_", "-") : name;
}

void need_driver(Draft& draft, const std::string& name) {
  auto loaded = draft.node.settings.pci_drivers;
  if (name == k_no_driver || name == k_default_driver || std::ranges::count(loaded, name) != 0 ||
      !draft.modules.insert(name).second) {
    return;
  }
  loaded.emplace_back("vfio-pci");
  if (const auto nearest = nearest_words(name, loaded); !nearest.empty() && nearest.front() != name) {
    draft.note(fmt::format("No driver called {} is loaded; did you mean {}?", name, join(nearest, " or ")));
  }
  // A host driver takes its devices as it loads, and they may have to stay unbound for a while.
  draft.add(is_stub_driver(name) || draft.detached.empty() ? Phase::prepare : Phase::load,
            {.kind = "module-load",
             .target = named_target(name),
             .before = {{"loaded", false}},
             .after = {{"loaded", true}}});
}

Step binding_step(Target target, const Binding& before, const Binding& after) {
  const bool unbinds = !before.driver.empty() && before.driver != after.driver;
  return {.kind = "driver",
          .target = std::move(target),
          .before = before.json(),
          .after = after.json(),
          .disturbs =
              unbinds ? fmt::format("whatever {} provides on the device goes away", before.driver) : ""};
}

std::string driver_after(const Node& node, const pci::Function& function, std::span<const Step> earlier) {
  const Step* step = last_step_on(function, "driver", earlier);
  return (step != nullptr ? Binding::from(step->after) : Binding::of(node, function)).driver;
}

int vf_count_after(const Node& node, const pci::Function& function, std::span<const Step> earlier) {
  const Step* step = last_step_on(function, "sriov-vfs", earlier);
  return step != nullptr ? field_in<int>(step->after, "vfs") : vf_count(node, function);
}

int vf_count(const Node& node, const pci::Function& function) {
  return node.settings.of(function.address).vf_count.value_or(0);
}

std::vector<StepKind> binding_step_kinds() {
  return {
      {.name = "driver",
       .show = show_driver,
       .read = read_driver,
       .write = write_driver,
       .matches = [](const Json& present,
                     const Json& wanted) { return Binding::from(wanted).is_met_by(Binding::from(present)); },
       .aim = aim_driver,
       .is_own = is_own_binding,
       .guard = guard_driver,
       .in_passing = true},
      // A rollback leaves it loaded: other devices may have come to depend on it, and an idle one does no
      // harm.
      {.name = "module-load",
       .show = [](const Step&, const Json& value) -> std::string {
         return value.at("loaded") == true ? "loaded" : "not loaded";
       },
       .read = [](const Machine& machine, const Step& step) -> Result<Json> {
         return Json{{"loaded", machine.exists(driver_file(step.target.name, ""))}};
       },
       .write = [](const Machine& machine, const Step& step) -> Result<Written> {
         TRY(machine.modprobe({step.target.name}));
         return Written::done;
       }}};
}

} // namespace gpuvet::change
