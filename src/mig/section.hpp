#pragma once

#include "base/json.hpp"
#include "base/yaml.hpp"
#include "mig/layout.hpp"

// The `mig:` section of a desired state or a profile.
namespace gpuvet::mig {

struct Entry {
  std::vector<std::string> gpus; // Selectors. Empty is all that no other entry names.
  bool enabled = true;
  std::optional<Requests> instances; // With none given, they are left alone.
  std::string place;                 // Where it was written, in front of error messages.
};

using Section = std::vector<Entry>;

Result<Section> parse_section(const Yaml& section);
// What parse_section reads. JSON is YAML too.
Json section_json(const Section& section);
Json entry_json(const Entry& entry);
// The same in block style, from the key `mig:` on; empty for an empty section.
std::string section_yaml(const Section& section);

// "3g.20gb", "3g.20gb@4" or "2x1g.5gb", or several with commas between.
Result<Requests> parse_requests(std::string_view text);
// A mapping from names to counts.
Result<Requests> parse_counts(const Yaml& counts);

// "file:line: key: "
std::string place_of(const Yaml& value);

} // namespace gpuvet::mig
