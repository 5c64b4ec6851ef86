#pragma once

#include "cli/command.hpp"

namespace gpuvet::cli {

// Neither script runs gpuvet, so pressing Tab never waits for a driver.
std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);

} // namespace gpuvet::cli
