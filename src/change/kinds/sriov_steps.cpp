#include "change/kinds/binding.hpp"
#include "change/plan/holders.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/paths.hpp"

#include <algorithm>
#include <cerrno>

namespace gpuvet::change {
namespace {

Result<std::string> physical_file(const Machine& machine, const Step& step, std::string_view name) {
  return paths::device(TRY(address_of(machine, step)), name);
}

Result<Json> read_vf_count(const Machine& machine, const Step& step) {
  return Json{{"vfs", TRY(machine.number(TRY(physical_file(machine, step, "sriov_numvfs"))))}};
}

// NVIDIA's script enables all VFs or none, and takes the GPU from its driver for a moment.
Result<> store_vf_count(const Machine& machine, const Step& step, int count) {
  const auto physical = TRY(address_of(machine, step));
  if (field_in<bool>(step.detail, "sriov_manage")) {
    TRY(check_unheld(machine, physical));
    return machine.run(paths::k_sriov_manage, {count == 0 ? "-d" : "-e", physical.str()});
  }
  const auto no_driver =
      fmt::format("the bound driver cannot create VFs. {}", field_in<std::string>(step.detail, "advice"));
  return explained(
      machine.store(paths::device(physical, "sriov_numvfs"), std::to_string(count)),
      {{ENOENT, no_driver},
       {ERANGE, "the device offers fewer VFs"},
       {EBUSY, "the device has VFs already, or they are in use"},
       {ENOMEM, "the VFs' BARs or bus numbers have no room, which is not about RAM: turn on SR-IOV and "
                "Above 4G Decoding in the firmware"},
       {EIO, "the VFs did not answer, as when ARI forwarding is off"}});
}

Result<Written> write_vf_count(const Machine& machine, const Step& step) {
  const int present = field_in<int>(step.before, "vfs");
  for (int number = 0; number < present; ++number) {
    const auto link = TRY(physical_file(machine, step, fmt::format("virtfn{}", number)));
    const auto vf = pci::parse_address(TRY(machine.link_name(link)));
    if (vf && machine.exists(paths::device(*vf, "driver"))) {
      TRY(check_unheld(machine, *vf));
    }
  }
  if (present != 0) {
    TRY(store_vf_count(machine, step, 0));
  }
  if (const int wanted = field_in<int>(step.after, "vfs"); wanted != 0) {
    TRY(store_vf_count(machine, step, wanted));
  }
  return Written::done;
}

Stops guard_vf_count(const Node& node, const Step& step, std::span<const Step> earlier) {
  const pci::Function* physical = function_of(node, step);
  if (physical == nullptr || vf_count_after(node, *physical, earlier) == step.after.at("vfs")) {
    return {};
  }
  Stops stops =
      field_in<bool>(step.detail, "sriov_manage") ? unbind_stops(node, *physical, earlier) : Stops{};
  for (int number = 0; const pci::Function* vf = find_vf(node, *physical, number); ++number) {
    if (!vf->driver.value_or("").empty()) {
      std::ranges::move(unbind_stops(node, *vf, earlier), std::back_inserter(stops));
    }
  }
  return stops;
}

Result<Json> read_autoprobe(const Machine& machine, const Step& step) {
  return Json{
      {"autoprobe", TRY(machine.number(TRY(physical_file(machine, step, "sriov_drivers_autoprobe")))) != 0}};
}

Result<Written> write_autoprobe(const Machine& machine, const Step& step) {
  const auto path = TRY(physical_file(machine, step, "sriov_drivers_autoprobe"));
  TRY(explained(machine.store(path, field_in<bool>(step.after, "autoprobe") ? "1" : "0"), {}));
  return Written::done;
}

// Zero stands for the device's own choice, which is also all that a VF has before it exists.
Result<Json> read_vectors(const Machine& machine, const Step& step) {
  auto vf = address_of(machine, step);
  return Json{{"vectors",
               vf.is(Error::Kind::absent) ? 0 : TRY(read_msix_vectors(machine.root(), TRY(std::move(vf))))}};
}

Result<Written> write_vectors(const Machine& machine, const Step& step) {
  const auto path = paths::device(TRY(address_of(machine, step)), "sriov_vf_msix_count");
  TRY(explained(machine.store(path, step.after.at("vectors").dump()),
                {{EOPNOTSUPP, "the physical function's driver does not share out MSI-X vectors"},
                 {EBUSY, "a driver is bound to the VF"},
                 {EOVERFLOW, "that is more than one VF can have"},
                 {EINVAL, "the device does not accept that many vectors"}}));
  return Written::done;
}

VfWishes& wishes_for(const Saved& saved, Draft& draft) {
  return draft.vfs[pci::parse_address(saved.back.target.address).value_or(pci::Address{})];
}

void aim_autoprobe(const Saved& saved, Draft& draft) {
  wishes_for(saved, draft).autoprobe = field_in<bool>(saved.back.after, "autoprobe");
}

void aim_vectors(const Saved& saved, Draft& draft) {
  if (const int vectors = field_in<int>(saved.back.after, "vectors"); vectors != 0) {
    wishes_for(saved, draft).vectors[saved.back.target.vf.value_or(0)] = vectors;
  }
}

} // namespace

std::vector<StepKind> sriov_step_kinds() {
  return {
      {.name = "sriov-vfs",
       .show = [](const Step&,
                  const Json& value) { return count_of(field_in<std::size_t>(value, "vfs"), "VF"); },
       .read = read_vf_count,
       .write = write_vf_count,
       .aim = aim_vf_count,
       .guard = guard_vf_count,
       .replaces_vfs = true},
      {.name = "sriov-autoprobe",
       .show = [](const Step&, const Json& value) -> std::string {
         return value.at("autoprobe") == true ? "on" : "off";
       },
       .read = read_autoprobe,
       .write = write_autoprobe,
       .aim = aim_autoprobe,
       .in_passing = true},
      {.name = "sriov-msix",
       .show =
           [](const Step&, const Json& value) {
             const auto vectors = field_in<std::size_t>(value, "vectors");
             return vectors == 0 ? "the default" : count_of(vectors, "vector");
           },
       .read = read_vectors,
       .write = write_vectors,
       .matches = [](const Json& present,
                     const Json& wanted) { return wanted.at("vectors") == 0 || same_value(present, wanted); },
       .aim = aim_vectors}};
}

} // namespace gpuvet::change
