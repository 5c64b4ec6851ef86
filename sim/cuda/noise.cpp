#include "cuda/noise.hpp"

#include <cstdlib>
#include <random>

namespace gpusim {
namespace {

// These figures are made up, and are on the rough side for an idle server.
constexpr double k_run_spread = 0.04;    // for each GPU, and steady through one run
constexpr double k_sample_spread = 0.03; // for each timing
constexpr double k_delayed_share = 0.05; // of timings, which other work holds up
constexpr double k_longest_delay = 0.5;

} // namespace

double timing_noise(std::size_t gpu) {
  const char* text = std::getenv("GPUSIM_NOISE");
  if (text == nullptr) {
    return 1;
  }
  const std::size_t seed = std::strtoul(text, nullptr, 10);
  const auto within = [](double spread, std::mt19937& source) {
    return std::uniform_real_distribution(1 - spread, 1 + spread)(source);
  };
  std::seed_seq run_seed{seed, gpu};
  std::mt19937 run(run_seed);
  static std::mt19937 samples(seed);
  const double delay = std::bernoulli_distribution(k_delayed_share)(samples)
                           ? std::uniform_real_distribution(0.0, k_longest_delay)(samples)
                           : 0;
  return within(k_run_spread, run) * within(k_sample_spread, samples) * (1 + delay);
}

} // namespace gpusim
