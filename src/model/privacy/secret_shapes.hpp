// The two ways in which free text gives a credential away: its own shape, and the name before it.
#pragma once

#include "model/privacy/withheld.hpp"

#include <optional>
#include <string>

namespace gpuvet {

// Withholds what lies between the BEGIN and END lines of a private key.
std::string without_private_keys(std::string_view text);
// Withholds tokens and password hashes that start in a known way, and random strings of mixed case.
std::string without_tokens(std::string_view text);
// Most of a name is syllables, which are three small letters or more in a row. Little of a key is.
bool has_few_syllables(std::string_view word);

bool names_credential(std::string_view name);
// That a password is set, or is not, is no secret.
bool is_switch(std::string_view value);

// The text up to the first `quote` that no backslash escapes.
std::string_view up_to_quote(std::string_view text, char quote);

// Withholds the values of named credentials. It takes a text's lines in order, as a value may follow its
// name.
class NamedSecrets {
public:
  std::string shown(std::string_view line);

private:
  bool m_awaits_value = false;               // as after "name: HF_TOKEN"
  bool m_awaits_argument = false;            // after a line that ends in an option such as --api-key
  std::optional<std::size_t> m_block_indent; // of a line such as "password: |"
};

} // namespace gpuvet
