#include "base/files.hpp"

#include "base/descriptor.hpp"
#include "base/units.hpp"

#include <algorithm>
#include <cerrno>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

namespace gpuvet {

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const auto file =
      path == "-" ? Descriptor(::dup(STDIN_FILENO), "stdin") : TRY(Descriptor::open(path, O_RDONLY));
  auto bytes = TRY(file.read_up_to(limit + 1));
  if (bytes.size() > limit) {
    return invalid("{}: larger than the limit of {}", path, format_size(limit));
  }
  return bytes;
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
