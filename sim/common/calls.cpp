#include "common/calls.hpp"

#include <csignal>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

namespace gpusim {
namespace {

void log_call(std::string_view function) {
  // Appending keeps the lines of several processes whole.
  static const int log = ::open((root() + "/sim/calls").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (log >= 0) {
    ::dprintf(log, "%.*s\n", static_cast<int>(function.size()), function.data());
  }
}

const Fault* fault_in(std::string_view function, const Faults& faults) {
  for (const auto name : {function, function.substr(0, function.rfind("_v"))}) {
    if (const auto fault = faults.find(name); fault != faults.end()) {
      return &fault->second;
    }
  }
  return nullptr;
}

} // namespace

void hang() {
  while (true) {
    ::pause();
  }
}

std::optional<unsigned> begin_call(std::string_view function, const Faults& faults) {
  log_call(function);
  const Fault* fault = fault_in(function, faults);
  if (fault == nullptr) {
    return std::nullopt;
  }
  if (fault->crash) {
    std::raise(SIGKILL); // It leaves no core file, and no sanitizer catches it.
  }
  if (fault->hang) {
    hang();
  }
  return fault->status;
}

} // namespace gpusim
