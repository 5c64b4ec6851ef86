#include "compare/module_diff.hpp"

namespace gpuvet {

void diff_module_builds(const Node& before, const Node& after, Diff& diff) {
  const NvidiaModule& was = before.driver.nvidia_module;
  const NvidiaModule& is = after.driver.nvidia_module;
  const auto compare = [&](const char* name, const std::string& earlier, const std::string& later) {
    if (!earlier.empty() && !later.empty()) {
      diff.compare({.subject = "host", .property = name}, earlier, later);
    }
  };
  if (was.loaded.version == is.loaded.version && was.loaded.kind == is.loaded.kind) {
    compare("NVIDIA module's srcversion", was.loaded.srcversion, is.loaded.srcversion);
    // Each kernel has its own build, and so may each machine that compiles it.
    if (before.host.name == after.host.name && before.host.kernel == after.host.kernel) {
      compare("NVIDIA module's build", was.loaded.build_id, is.loaded.build_id);
    }
  }
  const auto on_disk = [](const NvidiaModule& known) -> std::string {
    if (known.installed.version.empty()) {
      return {};
    }
    return known.is_replaced() ? known.installed.str() : "the loaded one";
  };
  compare("NVIDIA module on disk", on_disk(was), on_disk(is));
}

} // namespace gpuvet
