#include "evidence/bundle/lspci_dump.hpp"

#include "evidence/paths.hpp"

namespace gpuvet {

std::string lspci_dump(const Evidence& evidence) {
  std::string dump;
  for (const auto& name : evidence.list(paths::k_pci_devices)) {
    const auto address = pci::parse_address(name);
    const auto rows = address ? evidence.text(paths::device(*address, paths::k_config_dump)) : "";
    if (!rows.empty()) {
      const auto number = [&](std::string_view file) {
        return evidence.hex(paths::device(*address, file)).value_or(0);
      };
      dump += fmt::format("{} {:04x}: {:04x}:{:04x}\n{}\n\n", name, number("class") >> 8, number("vendor"),
                          number("device"), rows);
    }
  }
  return dump;
}

} // namespace gpuvet
