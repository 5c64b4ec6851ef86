#pragma once

#include "base/result.hpp"

#include <functional>
#include <string>
#include <string_view>

namespace gpuvet {

struct Unpacked {
  std::string bytes;
  bool cut = false; // The stream ended early; `bytes` is what came before.
};

bool is_gzip(std::string_view bytes);

Result<std::string> gzip(std::string_view bytes);

// Reads concatenated members too: nvidia-bug-report.sh appends one for each section.
Result<Unpacked> gunzip(std::string_view packed, std::size_t limit);

using ByteSink = std::function<void(std::string_view)>;
// The same, piece by piece. True when the stream was cut.
Result<bool> gunzip(std::string_view packed, std::size_t limit, const ByteSink& sink);

} // namespace gpuvet
