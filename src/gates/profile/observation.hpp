#pragma once

#include "compare/profile.hpp"

namespace gpuvet {

struct ObservedDevice {
  Placement placement; // with an address
  std::string name;    // "gpu0"
  Traits traits;
  bool lost = false;
};

// What a node shows of all that a profile can ask. A JSON report holds it too, so that `fleet` can hold a
// report against a profile just as `check` holds a node.
struct Observation {
  std::map<std::string, std::string> host;
  std::map<std::string, std::string> versions;
  std::string boot;
  bool redacted = false;
  bool listed = false; // The devices come from sysfs or lspci.
  bool whole = false;  // None is left out.
  std::size_t functions = 0;
  std::vector<ObservedDevice> devices;
  std::map<active::Ends, std::string> p2p; // nvidia-smi's code
  std::optional<int> cuda_devices;
  std::optional<std::string> gpudirect_rdma;
  // Whether a listing that is not whole would still show the device.
  std::function<bool(const Placement&)> reaches;
};

inline constexpr const char* k_gpudirect_possible = "possible";

// It refers to `node`.
Observation observe(const Node& node);

// For each of the profile's devices, the node's, or null.
std::vector<const ObservedDevice*> match_profile(const Profile& profile, const Observation& seen);
// The same for its GPUs alone, with null also for one that is lost.
std::vector<const ObservedDevice*> match_profile_gpus(const Profile& profile, const Observation& seen);

// The directed pairs that must have P2P, by the numbers of the profile's GPUs.
std::set<std::pair<int, int>> required_pairs(const Profile& profile);

} // namespace gpuvet
