#pragma once

#include "mig/profile.hpp"

// The exact search that places instances of either level on their grid.
namespace gpuvet::mig {

// A bit for each unit of the grid.
using Units = std::uint64_t;
constexpr int k_most_units = 64;

// Units beyond the widest grid are dropped.
Units units_at(int start, int size);

struct Spot {
  int start = 0;
  long worth = 0; // What is gained by taking it: an instance that is there already stays.

  bool operator==(const Spot&) const = default;
};

struct Piece {
  const Profile* profile = nullptr;
  std::vector<Spot> spots;

  bool operator==(const Piece&) const = default;
};

struct Packing {
  std::vector<int> starts; // For each piece.
  long worth = 0;
  // How many more would fit of the smallest profile, and then of each from the largest down.
  std::vector<int> room;
};

// Of all the ways to give each piece a spot with no overlap, the one of most worth, and then of most room.
std::optional<Packing> pack(const Profiles& profiles, const std::vector<Piece>& pieces);

// How many instances of a profile have a place beside `taken`, all at once.
int places_for(const Profile& profile, Units taken);

} // namespace gpuvet::mig
