#pragma once

#include "model/node.hpp"

#include <span>

// The known ways to get P2P on GeForce and CMP cards.
namespace gpuvet::change {

enum class Proof {
  reported, // Its owners have seen it work.
  reduced,  // It was reported with more keys, and the source shows no need for the rest.
  derived,  // It follows from the source, and nobody has reported it.
};

struct DeviceRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

struct Recipe {          // NOLINT(clang-analyzer-optin.performance.Padding): each row reads in this order.
  std::string_view name; // Several rows share one, for different cards or branches.
  std::span<const DeviceRange> devices;
  int first_branch = 0;
  int last_branch = 9999;
  bool needs_patch = false;
  bool needs_whole_bar1 = false; // It maps all of each card's memory there.
  std::string_view keys;         // as in NVreg_RegistryDwords
  Proof proof = Proof::derived;
  std::string_view source;
};

using Recipes = std::vector<const Recipe*>;

// The source of later branches has not been read.
constexpr int k_last_branch_read = 595;

// Those for this GPU's chip, whatever the driver, in the order in which they are tried.
Recipes recipes_for(const DriverGpu& gpu);
std::vector<std::string> recipe_names();
std::string_view in_words(Proof proof);

} // namespace gpuvet::change
