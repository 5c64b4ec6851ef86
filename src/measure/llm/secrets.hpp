// A server's command and environment may hold keys, and servers like to print their settings.
#pragma once

#include <string>
#include <vector>

namespace gpuvet::probe {

struct ServerCommand {
  std::string text;                     // for /bin/sh
  std::vector<std::string> environment; // as NAME=VALUE
};

// The values of options and variables whose names say that they are credentials.
std::vector<std::string> named_secrets(const ServerCommand& command);
// Those, and every other long word of the command that could be a key.
std::vector<std::string> possible_secrets(const ServerCommand& command);
// What the command gives its server as --api-key, or nothing where only the shell can tell.
std::string api_key_in(const ServerCommand& command);

std::string without_secrets(std::string text, const std::vector<std::string>& secrets,
                            std::size_t shortest = 1);

} // namespace gpuvet::probe
