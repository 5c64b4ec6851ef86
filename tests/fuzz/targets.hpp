// The fuzz targets, as plain functions: libFuzzer calls them, and so does a quick unit test.
#pragma once

#include <span>
#include <string_view>

namespace gpuvet::fuzz {

struct Target {
  std::string_view name;
  // Tells whether the parser accepted the bytes. A broken invariant throws std::logic_error.
  bool (*run)(std::string_view bytes);
};

std::span<const Target> targets();

} // namespace gpuvet::fuzz
