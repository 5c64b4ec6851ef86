#include "cli/console.hpp"

#include "base/files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <sys/ioctl.h>
#include <unistd.h>

namespace gpuvet::cli {
namespace {

bool goes_to_file(const Arguments& arguments) {
  return arguments.text("--output", "-") != "-";
}

} // namespace

Style output_style(const Arguments& arguments) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  Style style{.verbose = arguments.has("--verbose")};
  if (goes_to_file(arguments) || ::isatty(STDOUT_FILENO) == 0) {
    return style;
  }
  style.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  if (winsize size{}; ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0) {
    style.width = std::min<std::size_t>(size.ws_col, 120);
  }
  return style;
}

Result<> print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    return errno_failure("cannot write the result", errno);
  }
  return {};
}

Option output_option() {
  return {"-o,--output", "FILE", "Write the result to this file, which is replaced in one step"};
}

Result<> deliver(const Arguments& arguments, std::string_view text) {
  if (!goes_to_file(arguments)) {
    return print(text);
  }
  // The agents that read these two seldom run as root.
  const bool is_for_agent = arguments.format() == "prom" || arguments.format() == "nfd";
  const auto path = arguments.text("--output");
  return is_for_agent ? write_file(path, text, 0644) : write_output(path, text);
}

void tell(std::string_view message) {
  std::string text = "gpuvet: ";
  for (const auto line : split_lines(message)) {
    text += printable(line) + '\n';
  }
  std::fputs(text.c_str(), stderr);
}

bool ask(const std::string& question) {
  std::fputs((question + " [y/N] ").c_str(), stderr);
  std::array<char, 64> line{};
  if (std::fgets(line.data(), line.size(), stdin) == nullptr) {
    std::fputc('\n', stderr);
    return false;
  }
  const auto answer = to_lower(trim(line.data()));
  return answer == "y" || answer == "yes";
}

} // namespace gpuvet::cli
