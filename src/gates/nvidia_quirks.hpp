#pragma once

#include <string>
#include <string_view>

// What the driver gate and the runtime gate both know of NVIDIA's products.
namespace gpuvet {

// By the GPU's name. NVIDIA's own driver gives these no P2P over PCIe.
bool lacks_stock_p2p(std::string_view model);
// Branch 545 offers them P2P all the same, and it does not work.
bool offers_false_p2p(std::string_view driver_version);

// The version may be empty.
std::string fabric_manager_advice(std::string_view driver_version);

} // namespace gpuvet
