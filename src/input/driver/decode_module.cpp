#include "input/driver/decode_module.hpp"

#include "evidence/collect_module.hpp"
#include "evidence/paths.hpp"

namespace gpuvet {
namespace {

std::string module_field(std::string_view text, std::string_view name) {
  for (const auto line : split_lines(text)) {
    if (before(line, "=") == name) {
      return printable(trim(after(line, "=").value_or("")));
    }
  }
  return {};
}

ModuleBuild module_build_in(std::string_view text) {
  ModuleBuild build{module_field(text, "version"), module_field(text, "kind"),
                    module_field(text, "srcversion"), module_field(text, "build_id")};
  // The open module says "Dual MIT/GPL", and the other "NVIDIA".
  if (const auto license = module_field(text, "license"); !license.empty()) {
    build.kind = contains(license, "GPL") ? k_open_module : k_proprietary_module;
  }
  return build;
}

} // namespace

void decode_nvidia_module(const Evidence& evidence, Driver& driver) {
  NvidiaModule& known = driver.nvidia_module;
  known.loaded = {.version = driver.module_version,
                  .srcversion = evidence.text(paths::k_nvidia_srcversion),
                  .build_id = evidence.text(paths::k_nvidia_build_id)};
  if (const auto banner = evidence.text(paths::k_nvidia_version); contains(banner, "Kernel Module")) {
    known.loaded.kind = contains(banner, "Open Kernel Module") ? k_open_module : k_proprietary_module;
  }
  known.taint = evidence.text(paths::k_nvidia_taint);
  known.installed = module_build_in(evidence.text(paths::k_installed_module));
  known.installed_path = evidence.text(paths::k_installed_module_path);
  if (const auto text = evidence.text(paths::k_verified_p2p); module_field(text, "format") == "1") {
    known.verified_p2p = {module_field(text, "recipe"), module_field(text, "patched") == "yes",
                          module_build_in(text), module_field(text, "setup")};
  }
}

std::string verified_p2p_text(const VerifiedP2p& verified) {
  const ModuleBuild& build = verified.build;
  return fmt::format("# Written by `gpuvet apply`: P2P moved the right data with this module.\n"
                     "format=1\nrecipe={}\npatched={}\nversion={}\nkind={}\nsrcversion={}\nbuild_id={}\n"
                     "setup={}\n",
                     verified.recipe, verified.patched ? "yes" : "no", build.version, build.kind,
                     build.srcversion, build.build_id, verified.setup);
}

} // namespace gpuvet
