#pragma once

#include "change/kinds/kinds.hpp"

namespace gpuvet::change {

// By name. Nothing means that the key is to be absent.
using RegistryWishes = std::map<std::string, std::optional<std::uint32_t>>;

// Parses the `registry` mapping, and encodes its words for the installed driver.
Result<RegistryWishes> parse_registry(Draft& draft, const Yaml& section);

// The wishes that a RegistryDwords string does not meet.
RegistryWishes unmet_in(const std::string& dwords, const RegistryWishes& wishes);
// The string with the wishes in it, and its other keys as they were.
std::string merge_registry(const std::string& dwords, const RegistryWishes& wishes);

// Adds the stops and notes for keys that are about to take effect.
Result<> judge_registry(Draft& draft, const Yaml& section, const RegistryWishes& changing,
                        bool driver_resizes);

} // namespace gpuvet::change
