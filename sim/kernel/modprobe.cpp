// The simulated machine's /sbin/modprobe: modprobe [-q] [-n] [-a | -r] MODULE [PARAMETER...]

#include "kernel/faults.hpp"
#include "kernel/holders.hpp"
#include "kernel/stores.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include <sys/auxv.h>

namespace gpusim::kernel {
namespace {

using Options = std::map<std::string, std::string>;

std::string module_name(std::string name) {
  std::ranges::replace(name, '-', '_');
  return name;
}

Path module_folder(const std::string& module) {
  return "/sys/module/" + module;
}

Words facts_of(std::string_view kind, const std::string& module) {
  return fact(kind, module).value_or(Words());
}

// A later value replaces an earlier one.
void add_option(Options& options, const std::string& word) {
  const auto equals = word.find('=');
  auto value = equals == std::string::npos ? "1" : word.substr(equals + 1);
  std::erase(value, '"');
  options[word.substr(0, equals)] = value;
}

// Spaces between quotes belong to their word.
Words quoted_words(std::string line) {
  bool quoted = false;
  for (char& letter : line) {
    quoted = quoted != (letter == '"');
    letter = !quoted && (letter == ' ' || letter == '\t') ? '\n' : letter;
  }
  return split(line, "\n");
}

// Files count in the order of their names, an earlier folder hides a later one, and the command line is last.
Options configured_options(const std::string& module) {
  std::map<std::string, Path> files;
  for (const std::string folder : {"/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"}) {
    const auto prefix = folder + "/modprobe.d/";
    for (const auto& name : list(prefix)) {
      files.emplace(name, prefix + name);
    }
  }
  Options options;
  for (const auto& [name, path] : files) {
    auto text = name.ends_with(".conf") ? load(path) : "";
    for (auto joint = text.find("\\\n"); joint != std::string::npos; joint = text.find("\\\n")) {
      text.erase(joint, 2);
    }
    for (const auto& line : split(text, "\n")) {
      const auto words = quoted_words(line);
      for (std::size_t i = 2; i < words.size() && words[0] == "options" && module_name(words[1]) == module;
           ++i) {
        add_option(options, words[i]);
      }
    }
  }
  for (const auto& word : quoted_words(load_line("/proc/cmdline"))) {
    if (module_name(word).starts_with(module + ".")) {
      add_option(options, word.substr(module.size() + 1));
    }
  }
  return options;
}

// NVIDIA's numbers are parsed as an int, and listed without a sign.
std::optional<std::uint32_t> parse_int(const std::string& text) {
  const bool is_negative = text.starts_with('-');
  const auto number = parse_number(text.substr(is_negative ? 1 : 0));
  if (!number || *number > (is_negative ? 0x8000'0000 : 0x7fff'ffff)) {
    return std::nullopt;
  }
  return static_cast<std::uint32_t>(is_negative ? 0 - *number : *number);
}

int show_nvidia_options(Options options) {
  std::string shown;
  for (auto line : split(load("/sim/kernel/nvidia-defaults"), "\n")) {
    const auto name = line.substr(0, line.find(':'));
    if (const auto given = options.extract("NVreg_" + name)) {
      const auto number = parse_int(given.mapped());
      if (!number && !line.ends_with('"')) {
        return ERANGE;
      }
      const auto value = line.ends_with('"') ? '"' + given.mapped() + '"' : std::to_string(*number);
      line.assign(name).append(": ").append(value);
    }
    shown += line + "\n";
  }
  for (const auto& [name, value] : options) {
    log_message("nvidia: unknown parameter '" + name + "' ignored");
  }
  store("/proc/driver/nvidia/params", shown);
  return 0;
}

// Where the file on disk is another build than the one that was loaded. Each name is a path with % for /.
void show_installed_nvidia() {
  const std::string folder = "/sim/kernel/next-nvidia/";
  for (const auto& name : list(folder)) {
    auto path = name;
    std::ranges::replace(path, '%', '/');
    store(path, load(folder + name));
  }
}

// References from within the kernel, such as the console's on nvidia_drm.
std::size_t pins_on(const std::string& module) {
  return exists("/sim/kernel/pinned/" + module) ? 1 : 0;
}

void update_module_list() {
  std::string lines;
  for (const auto& module : list("/sys/module")) {
    const auto holders = list(module_folder(module) + "/holders");
    std::string users;
    for (const auto& holder : holders) {
      users += holder + ",";
    }
    const auto count = std::to_string(holders.size() + pins_on(module));
    store(module_folder(module) + "/refcnt", count + "\n");
    lines.append(module).append(" 65536 ").append(count).append(" ").append(users.empty() ? "-" : users);
    lines += " Live 0x" + hex(0, 16) + "\n";
  }
  store("/proc/modules", lines);
}

int unload_module(const std::string& module);

int load_module(const std::string& module, const Words& parameters) {
  const auto folder = module_folder(module);
  if (exists(folder)) {
    return 0;
  }
  for (const auto& needed : facts_of("needs", module)) {
    if (const int error = load_module(needed, {}); error != 0) {
      return error;
    }
    make_link(module_folder(needed) + "/holders/" + module, folder);
  }
  unpark(folder);
  store(folder + "/initstate", "live\n");
  make_folder(folder + "/holders");
  auto options = configured_options(module);
  for (const auto& parameter : parameters) {
    add_option(options, parameter);
  }
  if (module == "nvidia") {
    unpark("/proc/driver/nvidia");
    show_installed_nvidia();
    if (const int error = show_nvidia_options(options); error != 0) {
      unload_module(module);
      return error;
    }
  } else if (module == "vfio_pci") {
    store(folder + "/parameters/enable_sriov",
          options["enable_sriov"].find_first_of("1yY") == 0 ? "Y\n" : "N\n");
  }
  for (const auto& driver : facts_of("module", module)) {
    store(driver_folder(driver) + "/bind", "");
    store(driver_folder(driver) + "/unbind", "");
    make_link(driver_folder(driver) + "/module", folder);
    for (const auto& device : Device::all()) {
      attach(device, driver);
    }
  }
  if (module != "nvidia") {
    return 0;
  }
  if (devices_in(driver_folder("nvidia")).empty()) {
    log_message("NVRM: No NVIDIA devices probed.");
    unload_module(module);
    return ENODEV;
  }
  for (const auto& line : split(load("/lib/udev/rules.d/71-nvidia.rules"), "\n")) {
    if (const auto words = split(line, " \"");
        line.starts_with("ACTION==\"add\"") && words.size() > 2 && words.end()[-2] == "/sbin/modprobe") {
      load_module(module_name(words.back()), {});
    }
  }
  return 0;
}

bool is_in_use(const std::string& module) {
  const std::map<std::string, std::string> nodes = {{"nvidia", "/dev/nvidia*"},
                                                    {"nvidia_uvm", "/dev/nvidia-uvm*"},
                                                    {"nvidia_modeset", "/dev/nvidia-modeset"},
                                                    {"nvidia_drm", "/dev/dri/*"},
                                                    {"vfio_pci", "anon_inode:[vfio-device]"}};
  return !list(module_folder(module) + "/holders").empty() || pins_on(module) != 0 ||
         (nodes.contains(module) && is_held({nodes.at(module)}));
}

// Like the real one, it also unloads what only this module needed.
int unload_module(const std::string& module) {
  if (!exists(module_folder(module))) {
    return 0;
  }
  if (is_in_use(module)) {
    return EBUSY;
  }
  for (const auto& driver : facts_of("module", module)) {
    for (const auto& device : devices_in(driver_folder(driver))) {
      std::ranges::for_each(detach(device), log_message);
    }
    remove_tree(driver_folder(driver));
  }
  if (module == "nvidia") {
    park("/proc/driver/nvidia");
  }
  park(module_folder(module));
  for (const auto& needed : facts_of("needs", module)) {
    remove_tree(module_folder(needed) + "/holders/" + module);
    unload_module(needed);
  }
  return 0;
}

// Returns what went wrong, or nothing.
std::string change_module(const std::string& name, bool removes, bool pretends, const Words& parameters) {
  const auto module = module_name(name);
  if (!fact("module", module)) {
    return "FATAL: Module " + name + " not found in directory /lib/modules/" +
           load_line("/proc/sys/kernel/osrelease");
  }
  if (pretends) {
    return "";
  }
  const int error = machine_write("/sbin/modprobe", (removes ? "-r " : "") + name, [&] {
    if (fact("user", "unprivileged")) {
      return EPERM;
    }
    const int refusal = removes ? unload_module(module) : load_module(module, parameters);
    update_module_list();
    return refusal;
  });
  if (error == EBUSY && removes) {
    return "FATAL: Module " + module + " is in use.";
  }
  const std::string verb = removes ? "remove" : "insert";
  return error == 0 ? "" : "ERROR: could not " + verb + " '" + module + "': " + std::strerror(error);
}

int run_modprobe(const Words& arguments) {
  const auto refuse = [](const std::string& message) {
    std::fprintf(stderr, "modprobe: %s\n", message.c_str());
    return 1;
  };
  Words names;
  bool removes = false;
  bool all = false;
  bool pretends = false;
  for (const auto& argument : arguments) {
    if (argument == "-r" || argument == "--remove") {
      removes = true;
    } else if (argument == "-a" || argument == "--all") {
      all = true;
    } else if (argument == "-n" || argument == "--dry-run") {
      pretends = true;
    } else if (!argument.starts_with('-')) {
      names.push_back(argument);
    } else if (argument != "-q" && argument != "--quiet" && argument != "--") {
      return refuse("the simulator does not know the option " + argument);
    }
  }
  if (machine_root().empty() || names.empty()) {
    return refuse(names.empty() ? "ERROR: missing parameters." : "GPUVET_ROOT names no simulated server");
  }
  const Words parameters(removes || all ? names.end() : names.begin() + 1, names.end());
  names.resize(names.size() - parameters.size());
  int status = 0;
  for (const auto& name : names) {
    if (const auto problem = change_module(name, removes, pretends, parameters); !problem.empty()) {
      status = refuse(problem);
    }
  }
  return status;
}

} // namespace
} // namespace gpusim::kernel

int main(int count, char** arguments) {
  using namespace gpusim::kernel;
  // A caller may have emptied the environment, but it ran ROOT/sbin/modprobe.
  const std::string program = reinterpret_cast<const char*>(::getauxval(AT_EXECFN)); // NOLINT(*-int-to-ptr)
  ::setenv("GPUVET_ROOT", folder_of(folder_of(program)).c_str(), 0);
  return run_modprobe(Words(arguments + 1, arguments + count));
}
