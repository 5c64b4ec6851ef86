#pragma once

#include "base/root.hpp"
#include "evidence/bundle/bundle.hpp"

namespace gpuvet {

// Replaces host and user names, serial numbers, MAC and IP addresses and UUIDs throughout. An attachment that
// is not plain text is an error. `root` gives the user names and the secret, neither of which is stored.
Result<Bundle> redact(const Bundle& bundle, const Root& root);

} // namespace gpuvet
