#include "cli/usage.hpp"

#include "base/text.hpp"

namespace gpuvet::cli {

Options options_of(const Command& command) {
  return command.options + Options{{.name = "--format",
                                    .value = "FORMAT",
                                    .help = "How to print the result",
                                    .choices = command.formats}};
}

bool is_positional(const Option& option) {
  return !option.name.starts_with('-');
}

bool takes_path(const Option& option) {
  return option.value == "FILE" || option.value == "PATH" || option.value == "DIR";
}

std::vector<std::string> names_of(const Option& option) {
  const auto names = split(option.name, ',');
  return {names.begin(), names.end()};
}

} // namespace gpuvet::cli
