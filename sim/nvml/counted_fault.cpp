// Fails one chosen call, counted across processes.

#include "nvml/entry.hpp"

#include <csignal>
#include <fstream>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace gpusim {

std::optional<unsigned> counted_fault(std::string_view function) {
  static const std::string path = root() + "/sim/nth-call";
  static const int lock = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (lock < 0) {
    return std::nullopt;
  }
  long left = 0;
  std::string fault;
  std::string part_of_name;
  ::flock(lock, LOCK_EX);
  std::ifstream(path) >> left >> fault >> part_of_name;
  const bool counts = left > 0 && function.find(part_of_name) != std::string_view::npos;
  if (counts) {
    std::ofstream(path) << --left << ' ' << fault << ' ' << part_of_name << '\n';
  }
  ::flock(lock, LOCK_UN);
  if (!counts || left > 0) {
    return std::nullopt;
  }
  if (fault == "crash") {
    std::raise(SIGKILL);
  }
  if (fault == "hang") {
    while (true) {
      ::pause();
    }
  }
  return std::stoul(fault);
}

} // namespace gpusim
