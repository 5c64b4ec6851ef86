#include "change/record/pair_tally.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace gpuvet::change {
namespace {

constexpr std::size_t k_one_stray_in = 5;
constexpr double k_farthest_stray = 0.15;

// Halving is as far as doubling, and failing is infinitely far from working.
double distance_between(const Rate& a, const Rate& b) {
  if (const auto share = share_moved(a, b)) {
    return std::abs(std::log1p(*share));
  }
  return a.state == b.state ? 0 : std::numeric_limits<double>::infinity();
}

} // namespace

PairTally::PairTally(const std::vector<PairRates>& pairs, Rate PairRates::* later) {
  for (const PairRates& pair : pairs) {
    const Movement way = movement(pair.before, pair.*later);
    unsteady += (pair.*later).state == Rate::State::unsteady ? 1 : 0;
    if (way == Movement::unknown) {
      continue;
    }
    ++compared;
    distances.push_back(distance_between(pair.before, pair.*later));
    better += way == Movement::better ? 1 : 0;
    if (way != Movement::noise) {
      moved.push_back(pair);
    }
  }
  std::ranges::sort(distances);
}

bool PairTally::is_scatter() const {
  return moved.empty() || (moved.size() * k_one_stray_in <= compared && distances.back() < k_farthest_stray);
}

bool PairTally::stands_out_from(const PairTally& others) const {
  return others.distances.empty() || distances.at((compared - 1) / 2) >= 2 * others.distances.back();
}

Reversal::Reversal(const std::vector<PairRates>& moved) {
  for (const PairRates& pair : moved) {
    if (pair.reverted.state == Rate::State::unmeasured) {
      continue;
    }
    // It has gone back at least two thirds of the way.
    const bool is_back =
        2 * distance_between(pair.before, pair.reverted) < distance_between(pair.after, pair.reverted);
    ++(is_back ? returned : stayed);
  }
}

} // namespace gpuvet::change
