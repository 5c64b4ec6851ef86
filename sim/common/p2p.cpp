#include "common/p2p.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>

namespace gpusim {
namespace {

constexpr unsigned k_p2p_ok = 0;
constexpr unsigned k_p2p_not_supported = 5;
constexpr std::uint64_t k_bar1_padding = 512 << 20;

class LoadedModule {
public:
  LoadedModule() {
    std::ifstream(root() + "/sys/module/nvidia/version") >> m_branch;
    std::ifstream(root() + "/sim/kernel/nvidia-patched") >> m_patched;
    if (m_patched) { // The forks compile these in.
      m_keys = {{"ForceP2P", 0x11}, {is_old() ? "RMForceP2PType" : "RMPcieP2PType", is_old() ? 2 : 1}};
    }
    std::ifstream parameters(root() + "/proc/driver/nvidia/params");
    for (std::string line; std::getline(parameters, line);) {
      if (line.starts_with("RegistryDwords:")) {
        add_keys(line.substr(line.find(':') + 1));
      }
    }
  }

  std::optional<unsigned long> key(const std::string& name) const {
    const auto found = m_keys.find(name);
    return found == m_keys.end() ? std::nullopt : std::optional(found->second);
  }

  bool forces_pcie() const {
    return key("RMForceP2PType") == 1U || (is_old() && key("RMForceP2PType") == 2U);
  }

  // The mailbox is the default in every branch.
  bool asks_for_bar1(const Gpu& gpu) const {
    if (is_old()) {
      return key("RMForceP2PType") == 2U;
    }
    const bool is_automatic = key("RMPcieP2PType") == 2U && (m_branch < 590 || is_gb20x(gpu));
    return key("RMForceP2PType").value_or(0) <= 1 && (key("RMPcieP2PType") == 1U || is_automatic);
  }

  // kbusIsPcieBar1P2PMappingSupported is a stub for every other chip.
  bool maps_through_bar1(const Gpu& gpu) const {
    const unsigned device = gpu.pci.id >> 16;
    const bool has_code =
        device >> 8 == 0x23 || (device >= 0x2900 && m_branch >= (is_gb20x(gpu) ? 570 : 560));
    return (has_code || m_patched) && has_static_bar1(gpu);
  }

  // 565 and 570 honour ForceP2P before they ask the chip, so they do not fall back to the mailbox.
  bool insists_on_bar1() const { return m_patched || m_branch == 565 || m_branch == 570; }

  bool fails_to_start(const Gpu& gpu) const { return static_bar1_key() == 1U && gpu.bar1_total < gpu.memory; }

private:
  // RMForceP2PType was renumbered in 575, which added RMPcieP2PType.
  bool is_old() const { return m_branch < 575; }
  static bool is_gb20x(const Gpu& gpu) { return gpu.pci.id >> 16 >= 0x2b00 && gpu.pci.id >> 16 < 0x3000; }

  std::optional<unsigned long> static_bar1_key() const {
    return m_branch >= 565 ? key("RMForceStaticBar1") : std::nullopt;
  }

  // kbusIsStaticBar1Supported. Its default follows the type up to 570, is off in 575, and then automatic.
  bool has_static_bar1(const Gpu& gpu) const {
    constexpr unsigned long automatic = 2;
    const unsigned long later_default = m_branch == 575 ? 0 : automatic;
    const auto mode = static_bar1_key().value_or(is_old() || m_patched ? 1 : later_default);
    return mode != 0 &&
           gpu.bar1_total >= gpu.memory + (mode == automatic && m_branch >= 580 ? k_bar1_padding : 0);
  }

  void add_keys(std::string list) {
    std::erase_if(list, [](char letter) { return letter == ' ' || letter == '"'; });
    std::istringstream pairs(list);
    for (std::string pair; std::getline(pairs, pair, ';');) {
      if (const auto equals = pair.find('='); equals != std::string::npos) {
        m_keys[pair.substr(0, equals)] = std::strtoul(pair.c_str() + equals + 1, nullptr, 0);
      }
    }
  }

  int m_branch = 0;
  bool m_patched = false;
  std::map<std::string, unsigned long> m_keys;
};

// It may have been resized since the description was written.
std::uint64_t present_bar1(const Gpu& gpu) {
  std::array<char, 64> path{};
  std::snprintf(path.data(), path.size(), "/sys/bus/pci/devices/%04x:%02x:%02x.%x/resource", gpu.pci.domain,
                gpu.pci.bus, gpu.pci.slot, gpu.pci.function);
  std::ifstream table(root() + path.data());
  std::uint64_t start = 0;
  std::uint64_t last = 0;
  table.ignore(256, '\n') >> std::hex >> start >> last;
  return start != 0 ? last - start + 1 : gpu.bar1_total;
}

// What becomes of traffic that only ForceP2P allows. The source shows which way it takes. That the mailbox
// moves data on CMP cards and none on GeForce ones is what their owners report.
std::string forced_fault(const LoadedModule& driver, const Gpu& from, const Gpu& to) {
  if (driver.asks_for_bar1(from) && driver.maps_through_bar1(from) && driver.maps_through_bar1(to)) {
    return "";
  }
  if (driver.asks_for_bar1(from) && driver.insists_on_bar1()) {
    return "no-mapping";
  }
  return from.name.find("GeForce") != std::string::npos || to.name.find("GeForce") != std::string::npos
             ? "lost-writes"
             : "";
}

void decide_route(const LoadedModule& driver, const Gpu& from, const Gpu& to, Route& route) {
  const unsigned over_pcie = route.p2p[4];
  if (route.p2p[2] == k_p2p_ok && driver.forces_pcie()) {
    route.p2p = {over_pcie, over_pcie, k_p2p_not_supported, k_p2p_not_supported, over_pcie};
  }
  // With ForceP2P the driver skips every check, and echoes the key.
  const auto forced = driver.key("ForceP2P");
  if (!forced) {
    return;
  }
  constexpr std::array k_statuses{4U, k_p2p_ok, k_p2p_not_supported, k_p2p_not_supported}; // 4: by the key
  const auto status = [&](int shift) { return k_statuses.at(*forced >> shift & 3); };
  if (route.p2p[2] == k_p2p_ok) {
    route.p2p[4] = status(0);
    return;
  }
  route.p2p = {status(0), status(4), route.p2p[2], status(8), status(0)};
  route.fault = over_pcie == k_p2p_ok ? "" : forced_fault(driver, from, to);
}

} // namespace

Server with_module_p2p(Server description) {
  const LoadedModule driver;
  auto& gpus = description.gpus;
  for (Gpu& gpu : gpus) {
    if (driver.asks_for_bar1(gpu) || driver.key("RMForceStaticBar1")) {
      gpu.bar1_total = present_bar1(gpu);
      gpu.lost = gpu.lost || driver.fails_to_start(gpu);
    }
  }
  for (Gpu& gpu : gpus) {
    for (std::size_t to = 0; to < std::min(gpus.size(), gpu.routes.size()); ++to) {
      decide_route(driver, gpu, gpus[to], gpu.routes[to]);
    }
  }
  return description;
}

} // namespace gpusim
