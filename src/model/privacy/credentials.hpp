// For text that has no table of what to keep, such as an attachment. It finds only the forms that it knows.
#pragma once

#include "model/privacy/withheld.hpp"

#include <string>

namespace gpuvet {

// Withholds the parameters of a quoted command line, the user and query of a URL, private keys, tokens, and
// the value after a name such as "password" or "HF_TOKEN". JSON stays valid.
std::string without_credentials(std::string_view text, Keep keep = Keep::harmless);

// For a line that is quoted only to be recognised, where too much may go: also withholds the argument of -p
// and whatever looks like a key.
std::string without_bare_secrets(std::string_view line);

// Only the URLs: without their user and query, or with nothing but their scheme.
std::string shown_urls(std::string_view text, Keep keep);

// Vendors put the telling word anywhere in a name, as in AdministratorPassword_0117.
bool may_be_secret_setting(std::string_view name);
// The value of a firmware setting, as it may be shown.
std::string shown_setting(std::string_view name, std::string_view value, Keep keep = Keep::harmless);

} // namespace gpuvet
