#pragma once

#include "input/paste/text_reader.hpp"

namespace gpuvet::probe {

// The JSON of a saved run, in whatever form the file was saved. Nothing for a file that claims to be none.
std::optional<std::string> saved_run_in(std::string_view bytes);

// Puts the runs that are attached to a bundle into its node. No gate judges them.
std::unique_ptr<TextReader> attached_runs_reader();

} // namespace gpuvet::probe
