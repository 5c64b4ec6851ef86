#include "report/names.hpp"

namespace gpuvet {

std::string model_name(const pci::Function& function) {
  std::string name = function.name;
  for (const auto& [long_form, short_form] : {std::pair{"Advanced Micro Devices, Inc. [AMD/ATI]", "AMD"},
                                              {"Advanced Micro Devices, Inc. [AMD]", "AMD"},
                                              {" Corporation", ""},
                                              {" Technologies", ""},
                                              {" Technology", ""},
                                              {" Electronics Co Ltd", ""},
                                              {", Inc.", ""}}) {
    name = replace_all(name, long_form, short_form);
  }
  const bool has_no_name = name.empty() || name.ends_with(" Device") ||
                           (name.size() > 12 && name.substr(name.size() - 12, 8) == " Device ") ||
                           name.starts_with("Device");
  const std::string maker(before(name, " "));
  if (has_no_name && function.id() && name.size() < 24) {
    return std::string(
        trim(fmt::format("{} {}", name.starts_with("Device") ? "" : maker, function.id()->str())));
  }
  if (name.ends_with(']') && contains(name, " [") && function.role != pci::Role::nvme) {
    const auto product = name.substr(name.rfind('[') + 1, name.size() - name.rfind('[') - 2);
    return product.starts_with(maker) ? product : fmt::format("{} {}", maker, product);
  }
  return name.empty() && function.vendor == pci::k_vendor_nvidia ? "NVIDIA" : name;
}

void put_heading(Page& page, const Node& node) {
  const Host& host = node.host;
  std::vector<std::string> parts{
      host.model, host.role == HostRole::unknown ? "" : replace_all(to_string(host.role), "-", " "),
      host.in_container && host.role != HostRole::container ? "in a container" : "",
      host.kernel.empty() ? "" : "Linux " + host.kernel,
      host.lockdown.empty() || host.lockdown == "none" ? "" : "locked down"};
  std::erase(parts, "");
  const std::string fallback = node.source == Source::text ? "Pasted output" : "This machine";
  page.paragraph(fmt::format("{}{}{}{}", node.simulated ? "SIMULATED " : "",
                             host.name.empty() ? fallback : host.name, parts.empty() ? "" : ": ",
                             join(parts, ", ")),
                 {}, 0, Ink::bold);
}

} // namespace gpuvet
