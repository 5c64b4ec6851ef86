#pragma once

#include "base/root.hpp"

namespace gpuvet {

// Reads as Root does. Finding a device in sysfs costs more than reading its attributes, so the folder of the
// latest device stays open.
class DeviceFolder {
public:
  explicit DeviceFolder(const Root& root) : m_root(root) {}

  Result<std::string> read(const std::string& path, std::size_t most);
  Result<std::string> read_link(const std::string& path);

private:
  // The path below the open folder, or null where `path` is no attribute of a device that exists.
  const char* enter(const std::string& path);

  const Root& m_root;
  std::string m_path;
  Descriptor m_folder;
};

} // namespace gpuvet
