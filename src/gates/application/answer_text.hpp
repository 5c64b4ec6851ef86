#pragma once

#include "gates/application/salad.hpp"
#include "model/probe/run.hpp"

namespace gpuvet::application {

// What is wrong with text that no working model writes, or nothing.
std::optional<std::string> degeneracy(std::string_view text, Proof proof = Proof::certain);
// The same of a reply's answer and reasoning, which must not both be empty.
std::optional<std::string> degeneracy(const probe::Reply& reply, Proof proof = Proof::certain);

// In any case, and not as part of a longer word or number.
bool has_phrase(std::string_view text, std::string_view phrase);

// The answer, or the reasoning of a reply that never got to one.
std::string_view spoken_text(const probe::Reply& reply);
// Quoted, on one line, and shortened.
std::string excerpt(std::string_view text);

} // namespace gpuvet::application
