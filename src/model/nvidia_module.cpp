#include "model/nvidia_module.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

namespace gpuvet {
namespace {

bool agree_where_known(const std::string& first, const std::string& second) {
  return first.empty() || second.empty() || first == second;
}

} // namespace

bool ModuleBuild::has_source_of(const ModuleBuild& other) const {
  return agree_where_known(version, other.version) && agree_where_known(kind, other.kind) &&
         agree_where_known(srcversion, other.srcversion);
}

bool ModuleBuild::is(const ModuleBuild& other) const {
  return has_source_of(other) && agree_where_known(build_id, other.build_id);
}

std::string ModuleBuild::str() const {
  std::vector<std::string> sums;
  if (!srcversion.empty()) {
    sums.push_back("srcversion " + srcversion);
  }
  if (!build_id.empty()) {
    sums.push_back("build " + build_id.substr(0, 8));
  }
  return fmt::format("{}{}{}{}", kind, kind.empty() ? "" : " ", version,
                     sums.empty() ? "" : " (" + join(sums, ", ") + ")");
}

std::string NvidiaModule::loaded_path() const {
  return loaded.version.empty() || installed.version.empty() || is_replaced() ? "" : installed_path;
}

} // namespace gpuvet
