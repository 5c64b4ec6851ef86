#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gpuvet {

// One build of NVIDIA's kernel module. Empty strings are unknown.
struct ModuleBuild {
  std::string version;
  std::string kind; // k_open_module or k_proprietary_module
  // It sums only the sources of the kernel interface. A patch to the driver's core shows in the build id
  // alone.
  std::string srcversion;
  std::string build_id;

  // Both go by what is known of both builds.
  bool has_source_of(const ModuleBuild& other) const;
  bool is(const ModuleBuild& other) const;
  // "open 570.133.20 (srcversion 6DB4C2A9F1E07B3D5C8A914, build 3f9a17c2)"
  std::string str() const;
};

constexpr std::string_view k_open_module = "open";
constexpr std::string_view k_proprietary_module = "proprietary";

// What `apply --fix p2p-unavailable` has proved on this machine.
struct VerifiedP2p {
  std::string recipe;
  bool patched = false;
  ModuleBuild build;
  std::string setup; // the cards and the registry keys

  // Every new kernel brings a new build, which matters only if it may have lost a patch.
  bool holds_for(const ModuleBuild& other) const {
    return patched ? build.is(other) : build.has_source_of(other);
  }
};

struct NvidiaModule {
  ModuleBuild loaded;
  std::string taint;     // the kernel's letters, such as "POE"
  ModuleBuild installed; // what modprobe would load
  std::string installed_path;
  std::optional<VerifiedP2p> verified_p2p;

  bool is_replaced() const { return !loaded.is(installed); }
  // The kernel does not keep it, so it is known only where the installed file is the same build.
  std::string loaded_path() const;
};

} // namespace gpuvet
