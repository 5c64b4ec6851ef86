#include "kernel/faults.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

#include <unistd.h>

namespace gpusim::kernel {
namespace {

struct Fault {
  std::string event;
  std::uint64_t first = 0;
  bool repeats = false;
  std::string action;
  int error = 0;
};

struct Injection {
  std::vector<Fault> faults;
  std::string run; // "PID-TIME"
  Path full_folder;
};

int errno_named(const std::string& name) {
  // strerrorname_np is newer than the portable build's C library.
  constexpr std::pair<std::string_view, int> k_names[] = {
      {"EACCES", EACCES}, {"EBUSY", EBUSY},   {"EINVAL", EINVAL}, {"EIO", EIO},
      {"ENODEV", ENODEV}, {"ENOENT", ENOENT}, {"ENOMEM", ENOMEM}, {"ENOSPC", ENOSPC},
      {"EPERM", EPERM},   {"ERANGE", ERANGE}, {"EROFS", EROFS}};
  for (const auto& [known, code] : k_names) {
    if (name == known) {
      return code;
    }
  }
  return static_cast<int>(parse_number(name).value_or(0));
}

std::optional<Fault> parse_fault(const std::string& text) {
  const auto parts = split(text, ":");
  if (parts.size() != 3 || (parts[0] != "write" && parts[0] != "fsync")) {
    return std::nullopt;
  }
  const bool repeats = parts[1].ends_with('+');
  const auto first = parse_number(parts[1].substr(0, parts[1].size() - (repeats ? 1 : 0))).value_or(0);
  const Fault fault{parts[0], first, repeats, parts[2], errno_named(parts[2])};
  const Words actions = {"ignore", "block", "block-after", "kill-before", "kill-after"};
  const bool known = fault.error != 0 || std::ranges::count(actions, fault.action) != 0;
  return first != 0 && known ? std::optional(fault) : std::nullopt;
}

Injection read_injection() {
  Injection injection{.run = variable(k_run_variable), .full_folder = variable("GPUSIM_FULL")};
  for (const auto& text : split(variable("GPUSIM_FAULT"), ",")) {
    const auto fault = parse_fault(text);
    if (!fault) {
      std::fprintf(stderr, "sim: GPUSIM_FAULT has '%s', which is not EVENT:N:ACTION\n", text.c_str());
      ::_exit(125);
    }
    injection.faults.push_back(*fault);
  }
  if (injection.run.empty() && !injection.faults.empty()) {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC, &now);
    injection.run =
        std::to_string(::getpid()) + "-" + std::to_string(now.tv_sec * 1'000'000'000 + now.tv_nsec);
  }
  injection.full_folder = on_machine(injection.full_folder).value_or(injection.full_folder);
  return injection;
}

const Injection& injected() {
  static const auto* const injection = new Injection(read_injection());
  return *injection;
}

std::uint64_t parent_of(std::uint64_t pid) {
  const auto status = read_host_file("/proc/" + std::to_string(pid) + "/stat");
  const auto fields = split(status.substr(status.rfind(')') + 1), " ");
  return fields.size() > 1 ? parse_number(fields[1]).value_or(0) : 0;
}

// A crash takes the whole command, not just its worker. A run that has ended may have lost its pid to a
// stranger, so only an ancestor is signalled.
void kill_run() {
  const auto first = parse_number(injected().run.substr(0, injected().run.find('-'))).value_or(0);
  for (std::uint64_t pid = ::getppid(); pid > 1; pid = parent_of(pid)) {
    if (pid == first) {
      ::kill(static_cast<pid_t>(pid), SIGKILL);
      break;
    }
  }
  ::raise(SIGKILL);
}

void interrupt(const std::string& action, std::string_view kill, std::string_view block) {
  if (action == kill) {
    kill_run();
  }
  if (action == block) {
    while (true) {
      ::pause();
    }
  }
}

int with_faults(const std::string& event, const Operation& operation) {
  const auto& faults = injected().faults;
  if (faults.empty()) {
    return operation();
  }
  // The size of a file counts the events of all the run's processes.
  const auto number = append("/sim/kernel/runs/" + injected().run + "." + event, ".");
  const auto fault = std::ranges::find_if(faults, [&](const Fault& each) {
    return each.event == event && (each.repeats ? number >= each.first : number == each.first);
  });
  if (fault == faults.end()) {
    return operation();
  }
  if (fault->error != 0 || fault->action == "ignore") {
    return fault->error;
  }
  interrupt(fault->action, "kill-before", "block");
  const int error = operation();
  interrupt(fault->action, "kill-after", "block-after");
  return error;
}

} // namespace

std::string prepare_faults() {
  return injected().run;
}

int machine_write(const Path& path, std::string value, const Operation& write) {
  std::ranges::replace(value, '\n', ' ');
  append("/sim/kernel/writes", path + "\t" + value + "\n");
  return with_faults("write", write);
}

int machine_sync(const Operation& sync) {
  return with_faults("fsync", sync);
}

bool is_on_full_disk(const Path& path) {
  const auto& folder = injected().full_folder;
  return !folder.empty() && path.starts_with(folder.ends_with('/') ? folder : folder + "/");
}

} // namespace gpusim::kernel
