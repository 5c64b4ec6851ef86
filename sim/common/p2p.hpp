#pragma once

#include "common/server.hpp"

namespace gpusim {

// The description has what the firmware answers. This adds what the loaded module makes of its registry keys,
// the chips and their BAR1, as in p2p_caps.c and the bus code of NVIDIA's open module from 535 to 595.
Server with_module_p2p(Server description);

} // namespace gpusim
