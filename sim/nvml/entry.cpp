#include "nvml/entry.hpp"

#include <cstdio>

namespace gpusim {

Device handle_of(const Gpu& gpu) {
  return reinterpret_cast<Device>(const_cast<Gpu*>(&gpu));
}

const Gpu* gpu_of(Device device) {
  for (const Gpu& gpu : server().gpus) {
    if (handle_of(gpu) == device) {
      return &gpu;
    }
  }
  return nullptr;
}

Status answer_text(char* out, unsigned size, std::string_view text) {
  if (out == nullptr) {
    return Status::invalid_argument;
  }
  if (text.size() >= size) {
    return Status::insufficient_size;
  }
  out[text.copy(out, text.size())] = '\0';
  return Status::success;
}

Status answer_pci(PciInfo* out, const PciFunction& pci) {
  if (out == nullptr) {
    return Status::invalid_argument;
  }
  PciInfo info{.domain = pci.domain,
               .bus = pci.bus,
               .device = pci.slot,
               .id = pci.id,
               .subsystem_id = pci.subsystem_id};
  const auto spell = [&](auto& text, int domain_digits) {
    return std::snprintf(text, sizeof text, "%0*X:%02X:%02X.%X", domain_digits, pci.domain, pci.bus, pci.slot,
                         pci.function) > 0;
  };
  if (!spell(info.short_bus_id, 4) || !spell(info.bus_id, 8)) {
    return Status::unknown;
  }
  *out = info;
  return Status::success;
}

} // namespace gpusim
