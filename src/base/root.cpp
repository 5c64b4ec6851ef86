#include "base/root.hpp"

#include "base/files.hpp"

#include <climits>

#include <array>
#include <cerrno>
#include <cstdlib>

#include <fcntl.h>
#include <unistd.h>

namespace gpuvet {

Result<Root> Root::from_environment() {
  const char* prefix = ::secure_getenv("GPUVET_ROOT");
  if (prefix == nullptr) {
    return Root();
  }
  // The root supplies libraries and programs, so the working directory must have no say in it.
  if (*prefix != '/') {
    return invalid("GPUVET_ROOT is '{}', which is not an absolute path", prefix);
  }
  std::array<char, PATH_MAX> absolute{};
  if (::realpath(prefix, absolute.data()) == nullptr || !list_folder(absolute.data())) {
    return invalid("GPUVET_ROOT is '{}', which is not a readable folder", prefix);
  }
  if (std::string_view(absolute.data()) == "/") {
    return invalid("GPUVET_ROOT is '{}', which is this machine and no simulated one; unset it", prefix);
  }
  return Root(absolute.data());
}

Result<Descriptor> open_at(int folder, const char* name, std::string_view path, int flags) {
  const auto fd = static_cast<int>(TEMP_FAILURE_RETRY(::openat(folder, name, flags | O_CLOEXEC | O_NOCTTY)));
  if (fd < 0) {
    return errno_failure(path, errno);
  }
  return Descriptor(fd, std::string(path));
}

Result<std::string> read_link_at(int folder, const char* name, std::string_view path) {
  std::array<char, PATH_MAX> target;
  const auto length = ::readlinkat(folder, name, target.data(), target.size());
  if (length < 0) {
    return errno_failure(path, errno);
  }
  return std::string(target.data(), static_cast<std::size_t>(length));
}

Result<Descriptor> Root::open(std::string_view path, int flags) const {
  return open_at(AT_FDCWD, resolve(path).c_str(), path, flags);
}

Result<std::string> Root::read(std::string_view path, std::size_t most) const {
  return TRY(open(path, O_RDONLY)).read_up_to(most);
}

Result<std::string> Root::read_link(std::string_view path) const {
  return read_link_at(AT_FDCWD, resolve(path).c_str(), path);
}

Result<std::vector<std::string>> Root::list(std::string_view path) const {
  auto names = list_folder(resolve(path));
  if (!names) {
    return errno_failure(path, names.error().code);
  }
  return names;
}

} // namespace gpuvet
