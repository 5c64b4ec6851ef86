#pragma once

#include "change/plan/step.hpp"
#include "model/guests.hpp"

#include <span>

// An unbind that meets a holder blocks in the kernel, where no signal or timeout ends it, so holders are
// looked for first.
namespace gpuvet::change {

// Why it is not known who uses the devices; nothing when it is.
std::optional<Stop> unseen_users(const Node& node);

// "process 812 (python) has /dev/nvidia0 open", and "the module nvidia_drm is loaded".
std::vector<std::string> holders_of(const Node& node, const pci::Function& function);
bool fabric_manager_runs(const Node& node);

// An A100, A800 or A30. Only these need a reset for a new MIG mode, and only these keep it without a driver.
bool has_ampere_mig(const pci::Function& function);
// Whether leaving the driver would end instances or the mode, once the `earlier` steps have run.
bool has_mig_to_lose(const Node& node, const pci::Function& function, std::span<const Step> earlier = {});

// All that forbids taking a device from its driver, apart from VFs of its own.
Stops unbind_stops(const Node& node, const pci::Function& function, std::span<const Step> earlier);
// Likewise for unloading NVIDIA's module.
Stops unload_stops(const Node& node, std::span<const Step> earlier);

enum class Disturbance {
  reroute, // Peer traffic changes its path.
  retrain, // All traffic stalls.
};

// The jobs, and for a retraining also the mounts, that have traffic through a port.
Stops traffic_stops(const Node& node, const pci::Function& port, Disturbance disturbance);

// The stops that claims of `gpuvet exec` put on a step that ends every MIG device of a GPU: a new mode, a
// reset, an unbind or an unload. `change` completes "GPU 0 cannot", as in "be reset".
Stops claim_stops(const Node& node, const pci::Address& gpu, std::string_view change);

} // namespace gpuvet::change
