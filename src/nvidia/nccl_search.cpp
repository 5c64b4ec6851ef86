#include "nvidia/nccl_search.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "nvidia/nccl_abi.hpp"

#include <climits>

#include <array>
#include <cerrno>
#include <cstdlib>

#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet::nccl {
namespace {

// pip's wheel puts it below site-packages, and conda's package in the environment's own lib.
std::vector<std::string> libraries_below(const Root& root, const std::string& prefix) {
  std::vector<std::string> folders;
  for (const char* lib : {"/lib/", "/lib64/"}) {
    for (const auto& name : root.list(prefix + lib).value_or(std::vector<std::string>{})) {
      if (name.starts_with("python3")) {
        folders.push_back(fmt::format("{}{}{}/site-packages/nvidia/nccl/lib", prefix, lib, name));
        folders.push_back(fmt::format("{}{}{}/dist-packages/nvidia/nccl/lib", prefix, lib, name));
      }
    }
  }
  folders.insert(folders.end(), {prefix + "/nvidia/nccl/lib", prefix + "/lib", prefix});
  auto paths =
      list_of(folders, [](const std::string& folder) { return fmt::format("{}/{}", folder, k_library); });
  std::erase_if(paths, [&](const std::string& path) { return !is_regular_file(root.resolve(path)); });
  return paths;
}

std::vector<std::string> python_prefixes() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  std::vector<std::string> prefixes{std::string(variable("VIRTUAL_ENV")),
                                    std::string(variable("CONDA_PREFIX"))};
  for (const auto entry : split(variable("PATH"), ':')) {
    if (entry.ends_with("/bin")) {
      prefixes.emplace_back(entry.substr(0, entry.rfind('/')));
    }
  }
  prefixes.insert(prefixes.end(),
                  {fmt::format("{}/.local", variable("HOME")), "/usr/local", "/usr", "/opt/conda"});
  // The working directory supplies no code.
  std::erase_if(prefixes, [](const std::string& prefix) { return !prefix.starts_with('/'); });
  return prefixes;
}

bool others_can_change(const std::string& path) {
  struct stat status{};
  const uid_t self = ::geteuid();
  if (::lstat(path.c_str(), &status) != 0 || (status.st_uid != 0 && status.st_uid != self)) {
    return true;
  }
  // A link's mode means nothing. Where each user has a group, their files are often writable by it.
  const bool is_own_group = self != 0 && status.st_gid == ::getegid();
  return !S_ISLNK(status.st_mode) && (status.st_mode & (is_own_group ? S_IWOTH : S_IWOTH | S_IWGRP)) != 0;
}

// Whoever can change a folder on the way can replace all below it. That holds for /tmp too, where anybody may
// add a folder that is searched, or a library that this one loads.
bool is_safe_path(const Root& root, std::string path) {
  for (; path.size() > root.resolve("").size(); path.erase(path.rfind('/'))) {
    if (others_can_change(path)) {
      return false;
    }
  }
  return true;
}

bool is_trusted_library(const Root& root, const std::string& path) {
  std::array<char, PATH_MAX> real{};
  return ::realpath(root.resolve(path).c_str(), real.data()) != nullptr &&
         is_safe_path(root, root.resolve(path)) && is_safe_path(root, real.data());
}

} // namespace

Result<std::string> library_at(const Root& root, const std::string& place) {
  std::string path = place;
  if (!path.starts_with('/')) {
    std::array<char, PATH_MAX> here{};
    if (::getcwd(here.data(), here.size()) == nullptr) {
      return errno_failure(place, errno);
    }
    path = fmt::format("{}/{}", here.data(), place);
  }
  if (is_regular_file(root.resolve(path))) {
    return path;
  }
  if (!is_folder(root.resolve(path))) {
    return invalid("{} is no file or folder", place);
  }
  const auto found = libraries_below(root, path.substr(0, path.find_last_not_of('/') + 1));
  if (found.empty()) {
    return invalid("{} has no {}, neither in itself, nor in lib, nor among its Python packages", place,
                   k_library);
  }
  return found.front();
}

FoundLibrary search_python_environments(const Root& root) {
  FoundLibrary untrusted;
  for (const std::string& prefix : python_prefixes()) {
    for (const std::string& path : libraries_below(root, prefix)) {
      if (is_trusted_library(root, path)) {
        return {path, true};
      }
      untrusted.path = untrusted.path.empty() ? path : untrusted.path;
    }
  }
  return untrusted;
}

} // namespace gpuvet::nccl
