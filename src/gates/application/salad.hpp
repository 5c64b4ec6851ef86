#pragma once

#include <string_view>

namespace gpuvet::application {

// `likely` is enough only where most replies of a run are so.
enum class Proof { likely, certain };

// Whether the text is tokens drawn at random, which is what a model writes from corrupted numbers.
bool is_salad(std::string_view text, Proof proof);

} // namespace gpuvet::application
