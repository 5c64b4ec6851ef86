#include "change/plan/hazards.hpp"

#include "change/kinds/binding.hpp"
#include "change/kinds/nvidia_steps.hpp"
#include "change/kinds/probing.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

struct Hazard {
  std::string key;
  Stop stop;
  bool is_caution = false;
  bool is_harmless = false; // as where the IOMMU groups show the open port, and keep guests apart
};

// The machine as it would be after some steps.
class EndState {
public:
  EndState(const Node& node, const Steps& steps) : m_node(node), m_steps(steps) {}

  std::vector<Hazard> hazards() const {
    std::vector<Hazard> found;
    for (const auto& [address, function] : m_node.tree.functions) {
      if (function.is_bridge() || function.physical_function) {
        continue;
      }
      auto ports = m_node.tree.ancestors(function);
      ports.push_back(&function);
      for (const pci::Function* port : ports) {
        if (is_direct(*port)) {
          add_below(*port, function, found);
        }
      }
      if (is_nvidia_gpu(function) && maps_no_peers() && is_translated(function)) {
        found.push_back(
            {"unmapped peers " + key(function),
             {"iommu-translated",
              fmt::format("The IOMMU would translate for {}, and with DmaRemapPeerMmio=0 the driver "
                          "maps no peer's BAR there. It needs `domain: identity`.",
                          m_node.label(function)),
              {setting_key(named_target("nvidia"), "nvidia-module"), setting(function, "iommu-domain")}}});
      }
    }
    return found;
  }

private:
  std::string key(const pci::Function& function) const { return device_target(m_node, function).key(); }

  std::string setting(const pci::Function& function, std::string_view kind) const {
    return setting_key(device_target(m_node, function), kind);
  }

  bool is_direct(const pci::Function& port) const {
    if (const Step* step = last_step_on(port, "acs", m_steps)) {
      return !redirects(step->after);
    }
    return port.faces_down() && port.acs && (port.acs->capability & pci::Acs::k_redirect_bits) != 0 &&
           !port.acs->redirects();
  }

  bool is_translated(const pci::Function& function) const {
    for (const pci::Function* member : group_members(m_node, function)) {
      if (const Step* step = last_step_on(*member, "iommu-domain", m_steps)) {
        return step->after.at("type") != "identity";
      }
    }
    return function.iommu == pci::IommuMode::translated;
  }

  bool maps_no_peers() const {
    Json options = loaded_nvidia_options(m_node);
    for (const Step& step : m_steps) {
      if (step.kind == "nvidia-module") {
        options = step.after.at("options");
      } else if (step.kind == "nvidia-options") {
        options.update(step.after);
      }
    }
    return options.value("DmaRemapPeerMmio", "") == "0";
  }

  void add_below(const pci::Function& port, const pci::Function& function, std::vector<Hazard>& found) const {
    const auto pair = fmt::format("{} {}", key(port), key(function));
    const bool is_open_already = last_step_on(port, "acs", m_steps) == nullptr;
    // Any other device is a peer only where a change has named it as one, and so opened its port.
    if (is_translated(function)) {
      found.push_back({"misdelivery " + pair, misdelivery_stop(m_node, function, port), !is_peer(function),
                       !is_peer(function) && !is_open_already});
    }
    const auto driver = driver_after(m_node, function, m_steps);
    const int vfs = vf_count_after(m_node, function, m_steps);
    // A hypervisor binds its guest's device later. A port that opens only at boot shows in the groups.
    const bool awaits_guest = m_node.passthrough.reserves(function.address) && !is_open_already &&
                              !last_step_on(port, "acs", m_steps)->awaited;
    const auto use = contains(driver, "vfio") ? "is on " + driver : "is assigned to a guest";
    if (contains(driver, "vfio") || vfs > 0 || awaits_guest) {
      found.push_back(
          {"guest " + pair,
           {"passthrough-below",
            fmt::format(
                "Port {} would not redirect while {} {}. A guest could then reach other devices, although "
                "the IOMMU groups went on claiming isolation.",
                port.address, function.address, vfs > 0 ? "has " + count_of(vfs, "VF") : use),
            {setting(port, "acs"), setting(function, vfs > 0 ? "sriov-vfs" : "driver")}},
           is_open_already,
           is_open_already && !claims_isolation(port, function)});
    }
  }

  const Node& m_node;
  const Steps& m_steps;
};

} // namespace

void judge_end_state(const Node& node, Plan& plan, const std::vector<std::string>& earlier) {
  if (plan.steps.empty()) {
    return;
  }
  const auto present = hazard_keys(node);
  for (Hazard& hazard : EndState(node, plan.steps).hazards()) {
    if (hazard.is_harmless || std::ranges::count(present, hazard.key) != 0 ||
        std::ranges::count(earlier, hazard.key) != 0 || std::ranges::count(plan.stops, hazard.stop) != 0) {
      continue;
    }
    if (hazard.is_caution && !hazard.stop.is_judgement()) {
      plan.notes.push_back(hazard.stop.message);
    }
    (hazard.is_caution ? plan.cautions : plan.stops).push_back(std::move(hazard.stop));
  }
}

void hold_to_own_ports(const Node& node, const std::vector<Record>& records, Plan& plan) {
  std::erase_if(plan.cautions, [&](const Stop& caution) {
    const bool is_own = std::ranges::any_of(records, [&](const Record& record) {
      return record.is_in_force() && record.boot_id == node.host.boot_id &&
             std::ranges::any_of(record.steps, [&](const Step& step) {
               return step.kind == "acs" && !step.awaited && !redirects(step.after) &&
                      std::ranges::count(caution.settings, step.setting_key()) != 0;
             });
    });
    if (is_own) {
      std::erase(plan.notes, caution.message);
      plan.stops.push_back(caution);
    }
    return is_own;
  });
}

std::vector<std::string> hazard_keys(const Node& node) {
  const Steps none;
  return list_of(EndState(node, none).hazards(), &Hazard::key);
}

// An unbound NIC does not show that it can do RDMA.
bool is_peer(const pci::Function& function) {
  return function.role == pci::Role::gpu || function.rdma ||
         (function.role == pci::Role::nic && function.vendor == pci::k_vendor_mellanox);
}

Stop misdelivery_stop(const Node& node, const pci::Function& function, const pci::Function& port) {
  return {"iommu-translated",
          fmt::format(
              "The IOMMU would translate for {} while port {} does not redirect. Such a port routes by the "
              "untranslated address, which can misdeliver DMA. It needs `domain: identity`.",
              node.label(function), port.address),
          {setting_key(device_target(node, port), "acs"),
           setting_key(device_target(node, function), "iommu-domain")}};
}

bool claims_isolation(const pci::Function& port, const pci::Function& below) {
  return below.iommu_group && port.iommu_group != below.iommu_group;
}

} // namespace gpuvet::change
