#include "cli/process.hpp"

#include "base/root.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace gpuvet::cli {
namespace {

// In front of a variable's name, this holds the value that the caller gave it.
constexpr std::string_view k_given_prefix = "GPUVET_GIVEN_";

// Otherwise the next file to be opened would take the number, and get the messages. Each is opened the wrong
// way round, so that using it still fails.
Result<> occupy_standard_descriptors() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(fd, F_GETFD) < 0 && ::open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) != fd) {
      return errno_failure("/dev/null", errno);
    }
  }
  return {};
}

// An empty entry means the working directory, which may be anyone's. True when the variable was changed.
bool drop_relative_entries(const char* variable, std::string_view other_separator = ":") {
  const char* value = std::getenv(variable);
  if (value == nullptr) {
    return false;
  }
  const auto list = replace_all(value, other_separator, ":");
  const auto entries = split(list, ':');
  std::vector<std::string> absolute(entries.begin(), entries.end());
  if (std::erase_if(absolute, [](const std::string& entry) { return !entry.starts_with('/'); }) == 0) {
    return false;
  }
  ::setenv(fmt::format("{}{}", k_given_prefix, variable).c_str(), value, 1);
  if (absolute.empty()) {
    ::unsetenv(variable);
  } else {
    ::setenv(variable, join(absolute, ":").c_str(), 1);
  }
  return true;
}

} // namespace

Result<> prepare_process(char** argv) {
  TRY(occupy_standard_descriptors());
  // While it is ignored, the status of a worker or a hook is lost.
  (void)std::signal(SIGCHLD, SIG_DFL);
  drop_relative_entries("PATH");
  if (!drop_relative_entries("LD_LIBRARY_PATH", ";")) {
    return {};
  }
  // The loader has read the variable already, and would use it for whatever the driver's libraries load.
  const auto program = Root().read_link("/proc/self/exe");
  const bool is_loader = ::getauxval(AT_BASE) == 0;
  if (program && !is_loader) {
    ::execv(program->c_str(), argv);
  }
  return invalid("LD_LIBRARY_PATH has an empty or relative entry; take it out");
}

std::vector<std::string> callers_environment() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (variable.starts_with(k_given_prefix)) {
      variables.emplace_back(variable.substr(k_given_prefix.size()));
    } else if (std::getenv(fmt::format("{}{}", k_given_prefix, before(variable, "=")).c_str()) == nullptr) {
      variables.emplace_back(variable);
    }
  }
  return variables;
}

} // namespace gpuvet::cli
