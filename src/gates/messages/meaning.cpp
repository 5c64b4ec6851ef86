#include "gates/messages/meaning.hpp"

#include "gates/driver/rules.hpp"
#include "model/messages/kernel_rows.hpp"

#include <algorithm>

namespace gpuvet::messages {
namespace {

bool is_rdma_nic(const pci::Function& function) {
  return function.role == pci::Role::nic && (function.rdma || function.vendor == pci::k_vendor_mellanox);
}

bool is_judged_device(const pci::Function& function) {
  return function.role == pci::Role::gpu || function.role == pci::Role::nvswitch || is_rdma_nic(function);
}

bool concerns_gpu_work(const Facts& facts, const Sighting& sighting) {
  const pci::Tree& tree = facts.node.tree;
  const pci::Function* named = tree.find(*sighting.device);
  if (named == nullptr && facts.node.log) {
    named = facts.node.log->devices.find(*sighting.device); // It has since been removed.
  }
  if (named != nullptr && named->role == pci::Role::integrated_gpu) {
    return false;
  }
  if (sighting.speaker == Sighting::Speaker::gpu_or_nic_driver &&
      (named == nullptr || !named->passed_through())) {
    return true;
  }
  // An excerpt shows neither what a device is nor what lies below a bridge.
  if (named == nullptr || !named->class_code || (named->is_bridge() && facts.node.gpus().empty())) {
    return sighting.speaker != Sighting::Speaker::other_driver;
  }
  return std::ranges::any_of(tree.functions, [&](const auto& entry) {
    const pci::Function& other = entry.second;
    return is_judged_device(other) &&
           (other.address.same_device(named->address) || named->physical_function == other.address ||
            tree.is_below(other, named->address));
  });
}

// The device that the line names, or else every GPU.
pci::Functions devices_meant(const Facts& facts, const Sighting& sighting) {
  const pci::Function* named = sighting.device ? facts.node.tree.find(*sighting.device) : nullptr;
  if (named != nullptr && !named->is_bridge()) {
    return {named};
  }
  return sighting.device && named == nullptr ? pci::Functions() : facts.node.gpus();
}

bool driver_reaches_all(const Driver& driver) {
  return driver.answer && !driver.gpus.empty() &&
         std::ranges::none_of(driver.gpus, [](const auto& entry) { return entry.second.error.has_value(); });
}

bool works_now(const Facts& facts, const Sighting& sighting) {
  const Driver& driver = facts.node.driver;
  const auto is_reached = [&](const pci::Address& address) {
    const DriverGpu* gpu = driver.gpu_at(address);
    return driver.answer && gpu != nullptr && !gpu->error;
  };
  const auto devices = devices_meant(facts, sighting);
  if (devices.empty()) {
    return sighting.device ? is_reached(*sighting.device) : driver_reaches_all(driver);
  }
  // Only NVIDIA's driver can be asked. For the others, a driver that has kept the device must do.
  return std::ranges::all_of(devices, [&](const pci::Function* device) {
    const bool can_be_asked =
        device->role == pci::Role::gpu && device->vendor == pci::k_vendor_nvidia && !device->passed_through();
    const bool is_bound = facts.seen.collected && device->driver && !device->driver->empty();
    return !device->lost && (is_reached(device->address) || (!can_be_asked && is_bound));
  });
}

bool holds(const Facts& facts, const Sighting& sighting, When when) {
  using pci::Function;
  const Node& node = facts.node;
  const auto any_meant = [&](auto test) { return std::ranges::any_of(devices_meant(facts, sighting), test); };
  const auto none_listed = [&](auto test) {
    return facts.seen.device_list &&
           std::ranges::none_of(node.tree.functions, [&](const auto& entry) { return test(entry.second); });
  };
  switch (when) {
  case When::never: return false;
  case When::driver_answers: return driver_reaches_all(node.driver);
  case When::module_not_loaded: return node.driver.module_loaded == false;
  case When::versions_differ: return versions_differ(node.driver);
  case When::on_vfio: return any_meant([](const Function* f) { return f->passed_through(); });
  case When::on_nouveau:
    return any_meant([](const Function* f) {
      return f->driver && contains_any(to_lower(*f->driver), {"nouveau", "nova"});
    });
  case When::on_host_driver:
    return any_meant(
        [](const Function* f) { return f->driver && !f->driver->empty() && !f->passed_through(); });
  case When::bar_unassigned:
    return any_meant([](const Function* f) {
      return std::ranges::any_of(f->bars, [](const pci::Bar& bar) { return !bar.start; });
    });
  case When::has_nvswitch: return !node.tree.with_role(pci::Role::nvswitch).empty();
  case When::no_nvswitch: return none_listed([](const Function& f) { return f.role == pci::Role::nvswitch; });
  case When::no_nvidia_gpu:
    return none_listed(
        [](const Function& f) { return f.role == pci::Role::gpu && f.vendor == pci::k_vendor_nvidia; });
  case When::no_rdma_nic: return none_listed(is_rdma_nic);
  case When::in_guest: return facts.is_guest();
  case When::in_container: return node.host.in_container;
  case When::locked_down:
    return (node.log && node.log->locked_down) ||
           (!node.host.lockdown.empty() && node.host.lockdown != "none");
  case When::iommu_off: return any_meant([](const Function* f) { return f->iommu == pci::IommuMode::off; });
  case When::iommu_translates:
    return any_meant([](const Function* f) { return f->iommu == pci::IommuMode::translated; });
  case When::mig_enabled:
    return std::ranges::any_of(node.driver.gpus,
                               [](const auto& entry) { return entry.second.mig_enabled.value_or(false); });
  }
  return false;
}

// These lines are how the driver reacts to a GPU that is lost, has no BAR, or is held by vfio.
bool is_reaction(const Facts& facts, const Sighting& sighting) {
  if (!sighting.is_driver_error) {
    return false;
  }
  const auto casualties = driver::platform_casualties(facts);
  if (sighting.device) {
    return std::ranges::count(casualties, *sighting.device, &pci::Function::address) != 0;
  }
  return sighting.counts_untaken_gpus &&
         (!casualties.empty() || std::ranges::any_of(facts.gpus, &pci::Function::passed_through));
}

// A line of the kernel's that a success has settled, that is an integrated GPU's, or that every boot prints.
bool is_log_noise(const Facts& facts, const Sighting& sighting) {
  const Node& node = facts.node;
  const Message& row = *sighting.row;
  const bool is_unchosen =
      facts.seen.collected || (node.log && (node.log->has_start || !node.log->devices.root_windows.empty()));
  const auto gpus = node.gpus();
  const bool has_other_gpus_only =
      !gpus.empty() && std::ranges::count(gpus, pci::k_vendor_amd_gpu, &pci::Function::vendor) == 0;
  // Intel's integrated graphics are always here. They count only in an excerpt that is about no other GPU.
  const bool is_integrated = row.id.starts_with("intel-") && sighting.device == pci::Address{{0, 0}, 2};
  return sighting.count == 0 || (is_integrated && (is_unchosen || facts.seen.device_list || !gpus.empty())) ||
         (is_unchosen && row.weight == Weight::note && row.if_working == Weight::silent) ||
         (!sighting.device && has_other_gpus_only && is_about_amd_gpu(row));
}

} // namespace

Meaning meaning_of(const Facts& facts, const Sighting& sighting) {
  if (sighting.from_kernel && is_log_noise(facts, sighting)) {
    return {};
  }
  if ((sighting.from_kernel && sighting.device && !concerns_gpu_work(facts, sighting)) ||
      is_reaction(facts, sighting)) {
    return {};
  }
  const Message& row = *sighting.row;
  Meaning meaning{row.weight, row.cause, row.next};
  const auto* const special =
      std::ranges::find_if(row.cases, [&](const Case& one) { return holds(facts, sighting, one.when); });
  if (special != row.cases.end()) {
    meaning = {special->weight, special->cause.empty() ? row.cause : special->cause,
               special->next.empty() ? row.next : special->next, special->when};
  }
  // Whoever pastes a program's error asks about it, while the kernel's log holds all that happened since
  // boot.
  if (sighting.from_kernel && meaning.weight > row.if_working && works_now(facts, sighting)) {
    meaning.weight = row.if_working;
    meaning.is_past = true;
  }
  return meaning;
}

} // namespace gpuvet::messages
