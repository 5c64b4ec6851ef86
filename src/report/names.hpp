#pragma once

#include "node/node.hpp"
#include "report/terminal.hpp"

namespace gpuvet {

// "NVIDIA GeForce RTX 4090", without the company suffix and the chip's code name.
std::string model_name(const pci::Function& function);

// The first line of a view: which machine this is, and how it was read.
void put_heading(Page& page, const Node& node);

} // namespace gpuvet
