#include "model/messages/programs.hpp"

#include <algorithm>

namespace gpuvet::messages {

std::vector<MessageList> all_messages() {
  return {{nvidia_module_messages(), true},
          {linux_pci_messages(), true},
          {linux_driver_messages(), true},
          {cuda_start_messages()},
          {cuda_run_messages()},
          {nvml_messages()},
          {nccl_messages()},
          {network_messages()},
          {framework_messages()},
          {rocm_messages()},
          {fabric_messages()},
          {container_messages()},
          {install_messages()},
          {hypervisor_messages()},
          {dcgm_messages()},
          {setup_messages()},
          {runtime_messages()},
          {graphics_messages()},
          {library_messages()},
          {serving_messages()},
          {mpi_messages()},
          {nccl_setup_messages()},
          {health_messages()},
          {cluster_messages()},
          {workload_messages()}};
}

const Message* find_message(std::string_view id) {
  for (const MessageList& list : all_messages()) {
    if (const auto row = std::ranges::find(list.rows, id, &Message::id); row != list.rows.end()) {
      return &*row;
    }
  }
  return nullptr;
}

std::string_view to_string(Layer layer) {
  constexpr std::array names{"hardware",  "firmware",  "kernel",  "hypervisor", "driver",
                             "libraries", "container", "network", "application"};
  return names.at(static_cast<std::size_t>(layer));
}

std::string_view to_string(Weight weight) {
  constexpr std::array names{"silent", "note", "warn", "fail"};
  return names.at(static_cast<std::size_t>(weight));
}

std::string_view in_words(When when) {
  constexpr std::array words{"",
                             "the driver answers",
                             "NVIDIA's module is not loaded",
                             "the module and its libraries differ in version",
                             "the device is on vfio-pci",
                             "the device is on nouveau",
                             "the device is on a host driver",
                             "a BAR has no address",
                             "the machine has an NVSwitch",
                             "the machine has no NVSwitch",
                             "the machine has no NVIDIA GPU",
                             "the machine has no RDMA NIC",
                             "this is a virtual machine",
                             "this is a container",
                             "the kernel is locked down",
                             "the IOMMU is off",
                             "the IOMMU translates",
                             "MIG mode is on"};
  static_assert(words.size() == static_cast<std::size_t>(When::mig_enabled) + 1);
  return words.at(static_cast<std::size_t>(when));
}

} // namespace gpuvet::messages
