#pragma once

namespace gpuvet {

// What active tests found, run now or read back.
struct Measurements {};

} // namespace gpuvet
