#pragma once

#include "model/node.hpp"

namespace gpuvet {

// Reads the BIOS settings that somebody has saved from a BMC, and gives them as Redfish's Bios resource,
// without any that could be a secret.
Result<std::string> read_firmware_export(const std::string& path);

// Adds such settings to the node. Those of another machine are an error.
Result<> add_firmware_export(const std::string& text, Node& node);

} // namespace gpuvet
