#include "change/plan/holders.hpp"

#include "change/kinds/kinds.hpp"
#include "change/kinds/nvidia_steps.hpp"
#include "model/mig_layout.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

// They keep a GPU open all day, and move no data between devices. The kernel cuts a name at 15 characters.
constexpr std::string_view k_idle_programs[] = {
    "nvidia-persiste", "nv-fabricmanage", "nvidia-powerd", "nvidia-gridd", "nvidia-vgpu-mgr",
    "nvidia-imex",     "nv-hostengine",   "dcgm-exporter", "nvidia-smi",   "nvidia-device-p",
    "nvtop",           "gpuvet",          "Xorg",          "Xwayland",     "gnome-shell",
    "kwin_wayland",    "systemd-logind",  "systemd",       "pipewire",     "wireplumber",
    "pulseaudio",      "ibacm",           "opensm"};

std::vector<std::string> processes_on(const Node& node, const pci::Function& function,
                                      const OpenFiles& open) {
  if (const auto files = node.users.device_files.find(function.address);
      files != node.users.device_files.end()) {
    return processes_holding(open, {files->second.begin(), files->second.end()});
  }
  // A GPU that does not tell its number could be any of them.
  return function.driver == "nvidia" ? processes_holding(open, {"/dev/nvidia*"}) : std::vector<std::string>{};
}

Stop held_stop(const std::string& subject, const std::vector<std::string>& holders) {
  return {"device-held",
          fmt::format("{} is in use: {}. Stop them first; taking it away now would block in the kernel.",
                      subject, join_some(holders, 8))};
}

Stop fabric_manager_stop() {
  return {"fabric-manager",
          "Fabric Manager is running, and GPUs that leave the driver under it come back with a "
          "broken fabric. Use --at-boot, or stop it, make the change, reset the GPUs and start it."};
}

void add_mig_stop(const Node& node, const pci::Function& function, std::span<const Step> earlier,
                  Stops& stops) {
  std::ranges::move(claim_stops(node, function.address, "leave its driver"), std::back_inserter(stops));
  if (has_mig_to_lose(node, function, earlier)) {
    stops.push_back(
        {"mig-loss", fmt::format("{} is in MIG mode. Its instances end when it leaves the driver, and "
                                 "a rollback does not bring them back.",
                                 node.label(function))});
  }
}

// "holds the file system at /", and the like; empty when the system does without the device.
std::string uses_by_system(const Node& node, const pci::Function& function) {
  const auto uses = node.users.system_uses.find(function.address);
  return uses == node.users.system_uses.end() ? "" : join_some(uses->second);
}

std::optional<std::string> system_use(const Node& node, const pci::Function& function) {
  if (auto uses = uses_by_system(node, function); !uses.empty()) {
    return uses;
  }
  const auto* gpu = node.driver.gpu_at(function.address);
  if (node.settings.of(function.address).boot_vga || (gpu != nullptr && gpu->display_active == true)) {
    return "drives the console";
  }
  return std::nullopt;
}

} // namespace

std::optional<Stop> unseen_users(const Node& node) {
  if (!node.users.seen) {
    return Stop{"evidence-missing",
                fmt::format("It is not known what uses the devices: {}.", node.users.seen.error().message)};
  }
  if (node.host.in_container && !node.users.sees_host_processes) {
    return Stop{"evidence-missing", "This container does not see the host's processes, so it is not known "
                                    "what uses the devices. Run it in the host's PID namespace."};
  }
  return std::nullopt;
}

std::vector<std::string> holders_of(const Node& node, const pci::Function& function) {
  auto holders = processes_on(node, function, node.users.open_files);
  if (function.driver == "nvidia" && node.host.modules.contains("nvidia_drm")) {
    holders.emplace_back("the module nvidia_drm is loaded");
  }
  return holders;
}

bool has_ampere_mig(const pci::Function& function) {
  constexpr int ga100_family = 0x20;
  return function.device.value_or(0) >> 8 == ga100_family;
}

bool has_mig_to_lose(const Node& node, const pci::Function& function, std::span<const Step> earlier) {
  const auto* gpu = node.driver.gpu_at(function.address);
  if (gpu == nullptr || gpu->mig_enabled != true) {
    return false;
  }
  if (const Step* mode = last_step_on(function, "mig-mode", earlier);
      mode != nullptr && mode->after.at("enabled") == false) {
    return false;
  }
  const auto is_destroyed = [&](const MigInstance& instance) {
    return std::ranges::any_of(earlier, [&](const Step& step) {
      return step.kind == "mig-destroy" && step.target.address == function.address.str() &&
             step.after.at("start") == instance.start && step.after.at("profile").is_null();
    });
  };
  const MigGpu* layout = node.mig.find(function.address);
  return !(has_ampere_mig(function) && layout != nullptr && layout->instances &&
           std::ranges::all_of(*layout->instances, is_destroyed));
}

bool fabric_manager_runs(const Node& node) {
  return std::ranges::any_of(node.users.open_files, [](const OpenFile& file) {
    return file.program.starts_with("nv-fabricmanage");
  });
}

Stops unbind_stops(const Node& node, const pci::Function& function, std::span<const Step> earlier) {
  Stops stops;
  if (const auto unseen = unseen_users(node)) {
    stops.push_back(*unseen);
  }
  // What has been handed to guests serves the host no more.
  if (const auto use = function.passed_through() ? std::nullopt : system_use(node, function)) {
    stops.push_back(
        {"system-device", fmt::format("{} {}, so it cannot leave its driver.", node.label(function), *use)});
  }
  if (function.driver == "nvidia" && std::ranges::count(earlier, "nvidia-module", &Step::kind) != 0) {
    return stops; // The unloading has taken it from the driver, and has guards of its own.
  }
  if (function.driver.value_or("").starts_with("nvidia") && fabric_manager_runs(node)) {
    stops.push_back(fabric_manager_stop());
  } else if (const auto holders = holders_of(node, function); !holders.empty()) {
    stops.push_back(held_stop(node.label(function), holders));
  }
  add_mig_stop(node, function, earlier, stops);
  return stops;
}

Stops unload_stops(const Node& node, std::span<const Step> earlier) {
  Stops stops;
  auto holders = processes_holding(node.users.open_files, {"/dev/nvidia*"});
  if (holders.empty()) {
    holders = pinned_modules(node.host.modules);
  }
  if (const auto unseen = unseen_users(node)) {
    stops.push_back(*unseen);
  }
  if (fabric_manager_runs(node)) {
    stops.push_back(fabric_manager_stop());
  } else if (!holders.empty()) {
    stops.push_back(held_stop("NVIDIA's module", holders));
    stops.back().message += " With --at-boot, the options wait for the next boot instead.";
  }
  for (const pci::Function* gpu : node.gpus()) {
    add_mig_stop(node, *gpu, earlier, stops);
  }
  return stops;
}

Stops traffic_stops(const Node& node, const pci::Function& port, Disturbance disturbance) {
  if (const auto unseen = unseen_users(node)) {
    return {{"device-busy", unseen->message}};
  }
  auto open = node.users.open_files;
  std::erase_if(open,
                [](const OpenFile& file) { return std::ranges::count(k_idle_programs, file.program) != 0; });
  std::vector<std::string> users;
  for (const pci::Function* function : endpoints_below(node, port)) {
    std::ranges::move(processes_on(node, *function, open), std::back_inserter(users));
    if (const auto uses = uses_by_system(node, *function);
        !uses.empty() && disturbance == Disturbance::retrain) {
      users.push_back(fmt::format("{} {}", node.label(*function), uses));
    }
  }
  if (users.empty()) {
    return {};
  }
  return {{"device-busy",
           fmt::format("{} port {} would {} while {}.",
                       disturbance == Disturbance::retrain ? "The link of" : "Peer traffic through",
                       port.address, disturbance == Disturbance::retrain ? "retrain" : "change its path",
                       join_some(users, 8))}};
}

Stops claim_stops(const Node& node, const pci::Address& gpu, std::string_view change) {
  const MigGpu* found = node.mig.find(gpu);
  if (found == nullptr || !found->devices) {
    return {};
  }
  const auto label = label_of(node, *found);
  Stops stops;
  for (const MigDevice& device : *found->devices) {
    if (!device.claimants) {
      return {{"evidence-missing", fmt::format("It is not known whether a job has claimed a part of {}: {}.",
                                               label, device.claimants.error().message)}};
    }
    if (device.claimed()) {
      stops.push_back({"mig-busy", fmt::format("{} cannot {}: its {} is {}.", label, change, device.name,
                                               describe_claim(*device.claimants))});
    }
  }
  return stops;
}

} // namespace gpuvet::change
