#pragma once

#include <compare>
#include <string_view>

namespace gpuvet {

// Whether `first` is older (less) or newer than `second`, for BIOSes, drivers and firmware. A BIOS has its
// date after its version, as in "2.1 01/15/2025". Versions of different schemes are unordered unless their
// dates differ, and so are two whose numbers and dates contradict each other.
std::partial_ordering order_versions(std::string_view first, std::string_view second);

} // namespace gpuvet
