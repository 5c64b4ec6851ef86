#pragma once

#include "base/root.hpp"
#include "pci/address.hpp"

#include <string>
#include <string_view>

namespace gpuvet {

// "Vendor Device" from the text of pci.ids, in lspci's words. Empty when the vendor is not listed.
std::string look_up_name(std::string_view database, pci::DeviceId id);

// The host's pci.ids, mapped and searched in place: parsing all of it would take longer than a whole check.
class DeviceNames {
public:
  explicit DeviceNames(const Root& root);
  DeviceNames(const DeviceNames&) = delete;
  DeviceNames& operator=(const DeviceNames&) = delete;
  ~DeviceNames();

  std::string name(pci::DeviceId id) const { return look_up_name(m_database, id); }

private:
  std::string_view m_database;
};

} // namespace gpuvet
