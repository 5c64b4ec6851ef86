#pragma once

#include <cstddef>

namespace gpusim {

// What to multiply one timing of a GPU by. It is 1 unless GPUSIM_NOISE holds a seed.
double timing_noise(std::size_t gpu);

} // namespace gpusim
