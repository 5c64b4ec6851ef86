#include "nvml/mig_state.hpp"

#include <cstdio>
#include <fstream>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpusim::mig {
namespace {

std::string folder_of(const Gpu& gpu) {
  return root() + "/sim/mig/" + gpu.uuid;
}

const std::string& boot_id() {
  static const std::string id = [] {
    std::string text = "unknown";
    std::ifstream(root() + "/proc/sys/kernel/random/boot_id") >> text;
    return text;
  }();
  return id;
}

Profile read_profile(std::istream& in) {
  Profile profile;
  auto& engines = profile.engines;
  std::size_t starts = 0;
  in >> profile.name >> profile.index >> profile.id >> profile.slices >> profile.limit >>
      profile.memory_mib >> profile.sms >> engines.copy >> engines.decoders >> engines.encoders >>
      engines.jpeg >> engines.ofa >> profile.size >> starts;
  profile.starts.resize(starts);
  for (unsigned& start : profile.starts) {
    in >> start;
  }
  return profile;
}

Table read_table(const Gpu& gpu) {
  Table table;
  std::ifstream in(folder_of(gpu) + "/profiles");
  for (std::string word; in >> word;) {
    if (word == "board") {
      in >> table.ampere >> table.can_reset >> table.privileged;
    } else if (word == "profile") {
      table.profiles.push_back(read_profile(in));
    } else if (word == "compute" && !table.profiles.empty()) {
      table.compute_profiles[table.profiles.back().id].push_back(read_profile(in));
    }
  }
  return table;
}

State read_state(const Gpu& gpu) {
  State state;
  std::string boot;
  std::ifstream in(folder_of(gpu) + "/state");
  for (std::string word; in >> word;) {
    if (word == "boot") {
      in >> boot >> state.last_serial;
    } else if (word == "mode") {
      in >> state.current >> state.pending;
    } else if (word == "instance") {
      Instance& instance = state.instances.emplace_back();
      in >> instance.serial >> instance.id >> instance.profile_id >> instance.start;
    } else if (word == "device") {
      Compute& compute = state.computes.emplace_back();
      in >> compute.uuid >> compute.name >> compute.memory >> compute.sms >> compute.index >>
          compute.instance_id >> compute.serial >> compute.id >> compute.profile_id >> compute.start;
    }
  }
  if (boot != boot_id()) {
    const bool on = table(gpu).ampere && state.pending;
    return {.current = on, .pending = on, .last_serial = state.last_serial};
  }
  return state;
}

bool write_state(const Gpu& gpu, const State& state) {
  const auto path = folder_of(gpu) + "/state";
  std::ofstream out(path + ".new");
  out << "boot " << boot_id() << ' ' << state.last_serial << "\nmode " << state.current << ' '
      << state.pending << '\n';
  for (const Instance& instance : state.instances) {
    out << "instance " << instance.serial << ' ' << instance.id << ' ' << instance.profile_id << ' '
        << instance.start << '\n';
  }
  for (const Compute& compute : state.computes) {
    out << "device " << compute.uuid << ' ' << compute.name << ' ' << compute.memory << ' ' << compute.sms
        << ' ' << compute.index << ' ' << compute.instance_id << ' ' << compute.serial << ' ' << compute.id
        << ' ' << compute.profile_id << ' ' << compute.start << '\n';
  }
  out.close();
  return out && std::rename((path + ".new").c_str(), path.c_str()) == 0;
}

} // namespace

std::unique_lock<std::recursive_mutex> lock_threads() {
  static std::recursive_mutex mutex;
  return std::unique_lock(mutex);
}

const Table& table(const Gpu& gpu) {
  static std::map<const Gpu*, Table> tables;
  const auto known = tables.find(&gpu);
  return known != tables.end() ? known->second : tables[&gpu] = read_table(gpu);
}

const State& state(const Gpu& gpu) {
  struct Cached {
    int file = -1;
    State state;
  };
  static std::map<const Gpu*, Cached> states;
  Cached& cached = states[&gpu];
  // Writers replace the file, so the copy holds for as long as the file that it came from has a name.
  struct stat status{};
  if (cached.file < 0 || ::fstat(cached.file, &status) != 0 || status.st_nlink == 0) {
    if (cached.file >= 0) {
      ::close(cached.file);
    }
    cached.file = ::open((folder_of(gpu) + "/state").c_str(), O_RDONLY | O_CLOEXEC);
    cached.state = read_state(gpu);
  }
  return cached.state;
}

gpuvet::nvml::Status change(const Gpu& gpu, const std::function<gpuvet::nvml::Status(State&)>& edit) {
  using gpuvet::nvml::Status;
  const int lock = ::open(folder_of(gpu).c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0) {
    return Status::unknown;
  }
  ::flock(lock, LOCK_EX);
  State copy = read_state(gpu);
  Status status = edit(copy);
  if (status == Status::success && !write_state(gpu, copy)) {
    status = Status::unknown;
  }
  ::close(lock);
  return status;
}

bool enabled(const Gpu& gpu) {
  const auto lock = lock_threads();
  return gpu.mig.has_value() && state(gpu).current;
}

std::vector<Process> processes() {
  std::vector<Process> running;
  std::ifstream in(root() + "/sim/processes");
  for (Process process; in >> process.pid >> process.device >> process.memory;) {
    running.push_back(process);
  }
  return running;
}

} // namespace gpusim::mig
