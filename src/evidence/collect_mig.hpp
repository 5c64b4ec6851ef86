#pragma once

#include "evidence/recorder.hpp"
#include "nvidia/nvml.hpp"

namespace gpuvet {

constexpr const char* k_mig_minors = "/proc/driver/nvidia-caps/mig-minors";

enum class MigDetail {
  layout, // Modes, profiles and instances.
  in_use, // As `all`, without the profiles of a GPU whose MIG is off.
  all,    // Also capacity, MIG devices and processes.
};

// Records one GPU's partitioning below its `folder`, in the manner of collect_nvml, after its "mig" reading.
// Bundles store these too. A list has a line for each item, and "-" is a field that the driver does not give.
//
//   ids                        id subsystem, each device << 16 | vendor
//   minor                      the N of /dev/nvidiaN
//   processes                  list: pid bytes. Their names are in /proc/PID/comm.
//   mig_layout/profiles        list: index id slices limit sms copy decoders encoders jpeg ofa MiB p2p
//                              graphics name
//   mig_layout/placements      list: profile-id start size
//   mig_layout/remaining       list: profile-id count; only while MIG is on, like all that follows
//   mig_layout/instances       list: id profile-id start
//   mig_layout/ID/...          the same four, for the compute instances within GPU instance ID
//   mig_devices                list: index instance-id compute-id compute-slices sms MiB uuid name...
//   mig_processes/INDEX        like `processes`, for one MIG device
//   mig_claims/INDEX           list: pid, of the job that has claimed it; 0 for one that cannot be seen
void record_mig(Recorder& recorder, const nvml::Nvml& api, const std::string& folder, nvml::Device gpu,
                MigDetail detail);

} // namespace gpuvet
