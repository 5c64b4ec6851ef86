#include "nvidia/library.hpp"

#include "base/text.hpp"

#include <dlfcn.h>

namespace gpuvet {

Result<Library> Library::load(const Root& root, std::string_view name) {
  const bool is_rooted = root.simulated() && !name.starts_with('/');
  const auto path = root.resolve(is_rooted ? fmt::format("/usr/lib/{}", name) : std::string(name));
  if (void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return Library(handle);
  }
  const std::string reason = ::dlerror();
  // The message starts with the file at fault, which may be one that the library needs.
  if (reason.starts_with(path + ":") && contains(reason, "No such file")) {
    return failure(Error::Kind::absent, "{} is not installed", name);
  }
  return failure(Error::Kind::failed, "{} cannot be loaded: {}", name, reason);
}

void* Library::symbol(const char* name) const {
  return ::dlsym(m_handle, name);
}

} // namespace gpuvet
