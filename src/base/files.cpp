#include "base/files.hpp"

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <climits>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <memory>

#include <dirent.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet {
namespace {

// While this lives, Ctrl-C and its kin wait.
class HeldSignals {
public:
  HeldSignals() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, &m_earlier);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { ::pthread_sigmask(SIG_SETMASK, &m_earlier, nullptr); }

private:
  sigset_t m_earlier{};
};

// /dev/stdout looks like a regular file when stdout is one, and root would replace the link for everyone.
bool names_descriptor(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  return ::readlink(path.c_str(), target.data(), target.size() - 1) > 0 &&
         (contains(target.data(), "/self/fd/") || std::string_view(target.data()).starts_with("/dev/") ||
          path.starts_with("/dev/fd/"));
}

struct FileAccess {
  unsigned mode = 0;
  std::optional<std::pair<uid_t, gid_t>> owners; // nothing for the writer's own
};

// Under another group, the group's bits would let in new readers.
unsigned mode_for_other_group(unsigned mode) {
  return (mode & S_IROTH) != 0 ? mode : mode & S_IRWXU;
}

// The earlier file's readers stay its readers. A stranger may have planted it, so only the writer and the
// user behind sudo keep a file as their own.
FileAccess access_for_output(const std::string& earlier) {
  const mode_t mask = ::umask(0077);
  ::umask(mask);
  struct stat status{};
  if (::stat(earlier.c_str(), &status) != 0) {
    return {0644 & ~mask};
  }
  const char* const sudo_user = std::getenv("SUDO_UID");
  if (status.st_uid == ::geteuid() || (sudo_user != nullptr && parse_decimal(sudo_user) == status.st_uid)) {
    return {status.st_mode & 0644, std::pair(status.st_uid, status.st_gid)};
  }
  return {mode_for_other_group(status.st_mode & 0644 & ~mask)};
}

Result<> fill_and_sync(const Descriptor& file, const std::string& path, std::string_view bytes,
                       const FileAccess& access) {
  TRY(file.write_all(bytes));
  const bool is_refused =
      access.owners && ::fchown(file.get(), access.owners->first, access.owners->second) != 0;
  const unsigned mode = is_refused ? mode_for_other_group(access.mode) : access.mode;
  return ::fchmod(file.get(), mode) == 0 && ::fsync(file.get()) == 0 ? Result<>()
                                                                     : errno_failure(path, errno);
}

// The new file has no name until it is whole, so that not even a kill leaves part of it behind. Where the
// file system cannot do that, as NFS cannot, it has a hidden name from the start.
Result<> replace_file(const std::string& path, const std::string& folder, std::string_view bytes,
                      const FileAccess& access) {
  const Descriptor unnamed(::open((folder + ".").c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600), path);
  if (unnamed.get() >= 0) {
    TRY(fill_and_sync(unnamed, path, bytes, access));
  }
  std::uint64_t random = 0;
  // Before the kernel has entropy this fails, and the clock has to do.
  std::ignore = ::getrandom(&random, sizeof random, GRND_NONBLOCK);
  const auto hidden = fmt::format("{}.gpuvet-{:x}", folder,
                                  random ^ std::chrono::steady_clock::now().time_since_epoch().count());
  const auto handle = fmt::format("/proc/self/fd/{}", unnamed.get());

  const HeldSignals held;
  Result<> outcome;
  if (unnamed.get() < 0 ||
      ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, hidden.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    const Descriptor named(::open(hidden.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600), path);
    if (named.get() < 0) {
      return errno_failure(path, errno);
    }
    outcome = fill_and_sync(named, path, bytes, access);
  }
  if (outcome && ::rename(hidden.c_str(), path.c_str()) != 0) {
    outcome = errno_failure(path, errno);
  }
  if (!outcome) {
    ::unlink(hidden.c_str());
  }
  return outcome;
}

Result<> write_with_access(const std::string& path, std::string_view bytes, const FileAccess& access) {
  if (struct stat status{};
      (::stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) || names_descriptor(path)) {
    return invalid("{}: exists, and is not a regular file", path);
  }
  TRY(replace_file(path, path.substr(0, path.rfind('/') + 1), bytes, access));
  return sync_folder_of(path);
}

} // namespace

std::string input_name(const std::string& path) {
  return path == "-" ? "stdin" : path;
}

Failure input_too_large(const std::string& path, std::size_t limit) {
  return invalid("{}: larger than the limit of {}", input_name(path), format_size(limit));
}

Result<Descriptor> open_input(const std::string& path, std::size_t limit) {
  auto file = path == "-" ? Descriptor(::dup(STDIN_FILENO), "stdin") : TRY(Descriptor::open(path, O_RDONLY));
  struct stat status{};
  if (::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) &&
      std::cmp_greater(status.st_size, limit)) {
    return input_too_large(path, limit);
  }
  return file;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  auto bytes = TRY(TRY(open_input(path, limit)).read_up_to(limit + 1));
  if (bytes.size() > limit) {
    return input_too_large(path, limit);
  }
  return bytes;
}

Result<> write_file(const std::string& path, std::string_view bytes, unsigned mode) {
  return write_with_access(path, bytes, {mode});
}

Result<> write_output(const std::string& path, std::string_view bytes, const std::string& copy_of) {
  return write_with_access(path, bytes, access_for_output(copy_of.empty() ? path : copy_of));
}

Result<> sync_folder_of(const std::string& path) {
  const auto folder = Descriptor::open(path.substr(0, path.rfind('/') + 1) + ".", O_RDONLY | O_DIRECTORY);
  // Some file systems cannot sync a folder.
  return folder && ::fsync(folder->get()) != 0 && errno != EINVAL ? errno_failure(path, errno) : Result<>();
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
