#pragma once

#include "common/server.hpp"

#include <string_view>

namespace gpusim {

// What the work of this process has made of a reading or a link's counter, whose described value is `stated`.
long long after_work(const Gpu& gpu, std::string_view name, long long stated);

} // namespace gpusim
