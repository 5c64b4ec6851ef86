#pragma once

#include "base/yaml.hpp"
#include "compare/placement.hpp"
#include "compare/property.hpp"
#include "mig/section.hpp"
#include "model/active/results.hpp"

#include <functional>

namespace gpuvet {

// What a profile says of a device besides its place, as text by key: "bars.1" is "64 GiB", "width" is "16".
using Traits = std::map<std::string, std::string>;

// The properties that have a profile key and that the node shows.
Traits traits_of(const Node& node, const pci::Function& function);

struct ProfileDevice {
  Placement placement;
  Traits traits;
};

// The least rate of one test.
struct RateFloor {
  active::Method method = active::Method::copy; // or to_gpu, from_gpu or all_reduce
  std::vector<int> gpus;                        // from, then to, as in Profile::p2p
  double rate = 0;                              // bytes per second
  // An all-reduce's rate depends on these two.
  int ranks = 0;
  std::uint64_t size = 0;

  // "gpu0->gpu1", "host->gpu0"
  std::string name() const;
};

// What a good node of one model looks like. docs/profiles.md has the format.
struct Profile {
  std::string name;
  std::string revision;
  std::optional<Date> review_by;
  bool pinned = false;
  std::map<Gate, std::string> owners;
  std::map<std::string, std::string> host;     // model, board, board_revision, serial
  std::map<std::string, std::string> versions; // bios, kernel, driver
  std::map<std::string, std::string> min_versions;
  std::optional<std::vector<ProfileDevice>> devices;
  std::optional<int> cuda_devices;
  // Every directed pair within a group must have P2P. The numbers count the profile's GPUs.
  std::vector<std::vector<int>> p2p;
  bool gpudirect_rdma = false;
  bool nccl = false;
  std::vector<RateFloor> floors;
  std::vector<Waiver> waivers;
  std::map<std::string, Severity> severities; // by the id of a finding
  mig::Section mig;
  bool has_application = false; // The probe reads that section itself.
};

// The parts of a profile that only the gates can judge.
struct ProfileChecks {
  std::function<Result<const void*>(std::string_view id)> finding_id;
  std::function<Result<>(const Yaml& section)> application;
};

Result<Profile> read_profile(const std::string& path, const ProfileChecks& checks);
// Whole sections of a profile's file, by their keys.
using ProfileSections = std::map<std::string, std::string>;
// `kept` is written as it is. Unless it has waivers, each id in `warnings` gets one that is commented out.
std::string profile_yaml(const Profile& profile, const std::string& mig_section,
                         const std::set<std::string>& warnings, const ProfileSections& kept = {});

// The node as it is, with serials and UUIDs only when `pinned`.
Profile capture_profile(const Node& node, bool pinned);
// Only its host, versions and count of CUDA devices.
Profile capture_host(const Node& node, bool pinned);

// Each rate that was measured, less `margin`, a share.
std::vector<RateFloor> capture_floors(const Node& node, const active::Results& results, double margin);
Result<std::vector<RateFloor>> read_floors(const Yaml& section, const Profile& profile);
std::string floors_yaml(const std::vector<RateFloor>& floors);

// Reads "gpu3" or "3", which must be one of the profile's GPUs. An error names `place`.
Result<int> read_gpu_number(std::string_view name, const Yaml& place, const Profile& profile);

} // namespace gpuvet
