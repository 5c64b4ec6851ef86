// Heat that builds up, and errors that come after some time. Both go by the modelled time for which this
// process has kept the GPU busy, so they come at the same point of a test on any machine.

#include "nvml/wear.hpp"

#include "nvml/entry.hpp"

#include <algorithm>

#include <dlfcn.h>
#include <link.h>

namespace gpusim {
namespace {

struct LateCount {
  std::string_view fault;
  std::string_view reading;
  long long count;
};

constexpr LateCount k_late_counts[] = {
    {"ecc", "uncorrectable", 1}, {"corrected", "corrected", 25}, {"nvlink", "crc", 500}};

double seconds_of_work(std::size_t gpu) {
  // dlopen alone would search the file system at every reading.
  const auto is_cuda = [](dl_phdr_info* loaded, std::size_t, void*) {
    return std::string_view(loaded->dlpi_name).ends_with("/libcuda.so.1") ? 1 : 0;
  };
  void* const cuda =
      ::dl_iterate_phdr(is_cuda, nullptr) != 0 ? ::dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) : nullptr;
  if (cuda == nullptr) {
    return 0;
  }
  auto* const ask = reinterpret_cast<double (*)(std::size_t)>(::dlsym(cuda, "gpusim_seconds_of_work"));
  const double seconds = ask != nullptr ? ask(gpu) : 0;
  ::dlclose(cuda);
  return seconds;
}

} // namespace

long long after_work(const Gpu& gpu, std::string_view name, long long stated) {
  const auto index = static_cast<std::size_t>(&gpu - server().gpus.data());
  const double seconds = seconds_of_work(index);
  if (seconds == 0) {
    return stated;
  }
  const Wear& wear = runtime().gpus.at(index).wear;
  for (const LateCount& row : k_late_counts) {
    if (row.fault == wear.fault && row.reading == name && seconds >= wear.after) {
      return stated + row.count;
    }
  }
  if (wear.heating == 0) {
    return stated;
  }
  // The hardware's slowdown keeps it from getting hotter.
  const long long most = gpu.health.at("slowdown_limit");
  const long long degrees =
      std::min(gpu.health.at("temperature") + static_cast<long long>(wear.heating * seconds), most);
  if (name == "clock_events") {
    const auto bit_if = [](bool holds, Throttle reason) {
      return holds ? static_cast<long long>(reason) : 0;
    };
    return stated | bit_if(degrees > gpu.health.at("operating_limit"), Throttle::software_thermal) |
           bit_if(degrees == most, Throttle::hardware_thermal) |
           bit_if(degrees == most, Throttle::hardware_slowdown);
  }
  return name == "temperature" ? degrees : stated;
}

} // namespace gpusim
