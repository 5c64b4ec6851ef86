// Finds the handler of a sysfs path.

#include "kernel/faults.hpp"
#include "kernel/holders.hpp"
#include "kernel/stores.hpp"

#include <cerrno>

namespace gpusim::kernel {
namespace {

using Handler = std::function<int(std::string_view bytes, std::size_t offset)>;

Handler device_handler(const Device& device, const std::string& name) {
  if (name == "config") {
    return [=](std::string_view bytes, std::size_t offset) { return store_config(device, bytes, offset); };
  }
  std::function<int(const Device&, std::string_view)> handle;
  if (name.starts_with("resource") && name.ends_with("_resize")) {
    handle = [bar = name[8] - '0'](const Device& owner, std::string_view text) {
      return store_resize(owner, bar, text);
    };
  }
  for (const auto& [known, function] : {std::pair{"driver_override", &store_driver_override},
                                        {"reset", &store_reset},
                                        {"sriov_numvfs", &store_numvfs},
                                        {"sriov_drivers_autoprobe", &store_autoprobe},
                                        {"sriov_vf_msix_count", &store_msix_count}}) {
    if (name == known) {
      handle = function;
    }
  }
  if (!handle) {
    return {};
  }
  return [=](std::string_view text, std::size_t) {
    wait_for_lock(device);
    return handle(device, text);
  };
}

Handler handler_of(const Path& path) {
  const auto folder = folder_of(path);
  const auto name = base_name(path);
  if (path == "/sys/bus/pci/drivers_probe") {
    return [](std::string_view text, std::size_t) { return store_drivers_probe(text); };
  }
  if (folder == driver_folder(base_name(folder)) && (name == "bind" || name == "unbind")) {
    return [=](std::string_view text, std::size_t) {
      return (name == "bind" ? store_bind : store_unbind)(base_name(folder), text);
    };
  }
  if (folder_of(folder) == "/sys/kernel/iommu_groups" && name == "type") {
    return [=](std::string_view text, std::size_t) { return store_group_type(folder, text); };
  }
  if (path.ends_with("/power/control") || name == "d3cold_allowed" || folder.ends_with("/parameters")) {
    return [=](std::string_view text, std::size_t) {
      store(path, std::string(without_newline(text)) + "\n");
      return 0;
    };
  }
  const auto device = Device::find(base_name(folder));
  return device ? device_handler(*device, name) : Handler();
}

// As setpci would be told: "14e.w=0011".
std::string register_notation(std::string_view bytes, std::size_t offset) {
  const auto width = bytes.size() == 1 ? "b" : bytes.size() == 2 ? "w" : bytes.size() == 4 ? "l" : "bytes";
  std::string value;
  for (const char byte : bytes) {
    value.insert(0, hex(static_cast<unsigned char>(byte), 2));
  }
  return hex(offset, 2) + "." + width + "=" + value;
}

} // namespace

bool is_writable(const Path& path) {
  return static_cast<bool>(handler_of(path));
}

bool is_write_only(const Path& path) {
  const auto name = base_name(path);
  return name == "bind" || name == "unbind" || name == "drivers_probe" || name == "reset" ||
         name == "sriov_vf_msix_count";
}

int store_attribute(const Path& path, std::string_view bytes, std::size_t offset) {
  const auto name = base_name(path);
  const auto device = Device::find(base_name(folder_of(path)));
  const auto shown = device ? "/sys/bus/pci/devices/" + device->address() + "/" + name : path;
  const auto value =
      name == "config" ? register_notation(bytes, offset) : std::string(without_newline(bytes));
  return machine_write(shown, value, [&] {
    const auto handler = exists(path) ? handler_of(path) : Handler();
    return handler ? handler(bytes, offset) : ENODEV;
  });
}

} // namespace gpusim::kernel
