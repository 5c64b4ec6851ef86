#include "base/files.hpp"

#include "base/descriptor.hpp"
#include "base/units.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet {

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto file =
      path == "-" ? Descriptor(::dup(STDIN_FILENO), "stdin") : TRY(Descriptor::open(path, O_RDONLY));
  struct stat status{};
  const bool is_too_large =
      ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) && std::cmp_greater(status.st_size, limit);
  auto bytes = is_too_large ? "" : TRY(file.read_up_to(limit + 1));
  if (is_too_large || bytes.size() > limit) {
    return invalid("{}: larger than the limit of {}", path, format_size(limit));
  }
  return bytes;
}

Result<> write_file(const std::string& path, std::string_view bytes, unsigned mode) {
  if (struct stat status{}; ::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    return invalid("{}: exists, and is not a regular file", path);
  }
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  // A dot hides the unfinished file from programs that watch the folder.
  std::string temporary = folder + ".gpuvet-XXXXXX";
  const Descriptor file(::mkostemp(temporary.data(), O_CLOEXEC), path);
  if (file.get() < 0) {
    return errno_failure(path, errno);
  }
  Result<> outcome = file.write_all(bytes);
  if (outcome && (::fchmod(file.get(), mode) != 0 || ::fsync(file.get()) != 0 ||
                  ::rename(temporary.c_str(), path.c_str()) != 0)) {
    outcome = errno_failure(path, errno);
  }
  if (!outcome) {
    ::unlink(temporary.c_str());
    return outcome;
  }
  // Some file systems cannot sync a folder.
  const auto parent = Descriptor::open(folder.empty() ? "." : folder, O_RDONLY | O_DIRECTORY);
  if (parent && ::fsync(parent->get()) != 0 && errno != EINVAL) {
    return errno_failure(path, errno);
  }
  return {};
}

bool is_regular_file(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Result<std::vector<std::string>> list_folder(const std::string& path) {
  const auto close = [](DIR* open) { ::closedir(open); };
  const std::unique_ptr<DIR, decltype(close)> folder(::opendir(path.c_str()), close);
  if (!folder) {
    return errno_failure(path, errno);
  }
  std::vector<std::string> names;
  for (errno = 0; const dirent* entry = ::readdir(folder.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  if (errno != 0) {
    return errno_failure(path, errno);
  }
  std::ranges::sort(names);
  return names;
}

} // namespace gpuvet
