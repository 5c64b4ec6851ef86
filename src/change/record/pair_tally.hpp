#pragma once

#include "compare/movement.hpp"

namespace gpuvet::change {

// How some pairs moved from before a change to a later moment.
struct PairTally {
  explicit PairTally(const std::vector<PairRates>& pairs, Rate PairRates::* later = &PairRates::after);

  // Among dozens of pairs a few pass the threshold by chance, and then by little.
  bool is_scatter() const;
  // Most pairs moved at least twice as far as any of the others did.
  bool stands_out_from(const PairTally& others) const;

  std::size_t compared = 0;
  std::size_t unsteady = 0;
  std::size_t better = 0;
  std::vector<PairRates> moved;
  std::vector<double> distances; // of those that were compared, smallest first
};

// What the rollback did to pairs that had moved.
struct Reversal {
  explicit Reversal(const std::vector<PairRates>& moved);

  std::size_t returned = 0;
  std::size_t stayed = 0;
};

} // namespace gpuvet::change
