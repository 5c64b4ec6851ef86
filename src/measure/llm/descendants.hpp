#pragma once

#include <string>
#include <vector>

// These read the real /proc, also on a simulated server, since the processes are real.
namespace gpuvet::probe {

struct Descendant {
  int pid = 0;
  std::string name;
};

// Every process below `ancestor`, whatever its session or group.
std::vector<Descendant> descendants_of(int ancestor);
// It has ended, though its parent may not have noticed yet.
bool has_exited(int pid);
// A file such as "environ", with its separators. Empty if it cannot be read.
std::string process_file(int pid, std::string_view name);

} // namespace gpuvet::probe
