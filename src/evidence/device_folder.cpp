#include "evidence/device_folder.hpp"

#include "evidence/paths.hpp"

#include <array>
#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

namespace gpuvet {

const char* DeviceFolder::enter(const std::string& path) {
  if (m_path.empty() || !path.starts_with(m_path)) {
    const std::string_view devices = paths::k_pci_devices;
    const auto end = path.starts_with(devices) ? path.find('/', devices.size() + 1) : std::string::npos;
    if (end == std::string::npos) {
      return nullptr;
    }
    auto folder = m_root.open(path.substr(0, end), O_PATH | O_DIRECTORY);
    if (!folder) {
      return nullptr;
    }
    m_folder = std::move(*folder);
    m_path = path.substr(0, end + 1);
  }
  return path.c_str() + m_path.size();
}

Result<std::string> DeviceFolder::read(const std::string& path, std::size_t most) {
  const char* name = enter(path);
  if (name == nullptr) {
    return m_root.read(path, most);
  }
  const Descriptor file = TRY(open_at(m_folder.get(), name, path, O_RDONLY));
  std::array<char, 4096> page;
  const auto got = TEMP_FAILURE_RETRY(::read(file.get(), page.data(), std::min(page.size(), most)));
  if (got < 0) {
    return errno_failure(path, errno);
  }
  // The kernel gives an attribute whole, so only a full page can have more behind it.
  std::string text(page.data(), static_cast<std::size_t>(got));
  return text.size() < page.size() ? text : text + TRY(file.read_up_to(most - text.size()));
}

Result<std::string> DeviceFolder::read_link(const std::string& path) {
  const char* name = enter(path);
  return name == nullptr ? m_root.read_link(path) : read_link_at(m_folder.get(), name, path);
}

} // namespace gpuvet
