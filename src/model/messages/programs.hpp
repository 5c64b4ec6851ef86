#pragma once

#include "model/messages/message.hpp"

#include <vector>

namespace gpuvet::messages {

// What programs in user space print.
Messages cuda_start_messages();
Messages cuda_run_messages();
Messages nvml_messages();
Messages nccl_messages();
Messages network_messages();
Messages framework_messages();
Messages rocm_messages();
Messages fabric_messages();
Messages container_messages();
Messages install_messages();
Messages hypervisor_messages();
Messages dcgm_messages();
Messages setup_messages();
Messages runtime_messages();
Messages graphics_messages();
Messages library_messages();
Messages serving_messages();
Messages mpi_messages();
Messages workload_messages();
Messages cluster_messages();
Messages health_messages();
Messages nccl_setup_messages();

struct MessageList {
  Messages rows;
  bool is_kernels = false;
};

// The whole table.
std::vector<MessageList> all_messages();
// Null when no row has this id.
const Message* find_message(std::string_view id);

std::string_view to_string(Layer layer);
std::string_view to_string(Weight weight);
// "the GPU is on vfio-pci"
std::string_view in_words(When when);

} // namespace gpuvet::messages
