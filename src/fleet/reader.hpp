#pragma once

#include "compare/profile.hpp"
#include "fleet/analysis.hpp"

#include <functional>

namespace gpuvet::fleet {

// Turns a file that is not a report, such as a bundle, into the text of one. Several threads call it.
using Judge = std::function<Result<std::string>(const std::string& path)>;

// Each file in or below `paths` is one node, and so is an unpacked bundle or sosreport. One that cannot be
// read is listed, and the rest go on. With a profile, `judge` must hold its node against that too.
Census read_fleet(const std::vector<std::string>& paths, const Judge& judge,
                  const std::optional<Profile>& profile);

} // namespace gpuvet::fleet
