#include "nvidia/library.hpp"

#include "base/text.hpp"

#include <cerrno>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

namespace gpuvet {

Result<Library> Library::load(const Root& root, std::string_view name) {
  const auto path = root.simulated() ? root.resolve(fmt::format("/usr/lib/{}", name)) : std::string(name);

  // An empty or relative entry in LD_LIBRARY_PATH means the working directory, which may be anyone's.
  // A directory that cannot be opened cannot be searched either, so there is then no need to leave it.
  const auto here = Descriptor::open(".", O_PATH | O_DIRECTORY);
  if (!here && !here.is(Error::Kind::denied)) {
    return Failure(here.error());
  }
  if (here && ::chdir("/") != 0) {
    return errno_failure("/", errno);
  }
  void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  const std::string reason = handle == nullptr ? ::dlerror() : "";
  if (here && ::fchdir(here->get()) != 0) {
    return errno_failure("the working directory", errno);
  }

  if (handle != nullptr) {
    return Library(handle);
  }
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
