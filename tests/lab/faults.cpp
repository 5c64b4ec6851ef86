// Preloaded in the lab. LAB_KILL_AT=N kills the command at its Nth sync of a folder, which ends each entry of
// the journal. LAB_FAIL_AT=N fails its Nth write to sysfs, counted in /tmp/writes across its workers.

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace {

long setting(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

bool must_fail(int fd) {
  char link[32];
  char path[8] = {};
  std::snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  if (::readlink(link, path, 5) < 0 || std::strcmp(path, "/sys/") != 0) {
    return false;
  }
  const int tally = ::open("/tmp/writes", O_WRONLY | O_CREAT | O_APPEND, 0600);
  ::syscall(SYS_write, tally, ".", 1);
  const bool is_turn = ::lseek(tally, 0, SEEK_CUR) == setting("LAB_FAIL_AT");
  ::close(tally);
  errno = EIO;
  return is_turn;
}

} // namespace

extern "C" ssize_t write(int fd, const void* bytes, size_t size) {
  return must_fail(fd) ? -1 : ::syscall(SYS_write, fd, bytes, size);
}

extern "C" ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  return must_fail(fd) ? -1 : ::syscall(SYS_pwrite64, fd, bytes, size, offset);
}

extern "C" int fsync(int fd) {
  static long seen = 0;
  const auto result = static_cast<int>(::syscall(SYS_fsync, fd));
  if (struct stat status{};
      ::fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) && ++seen == setting("LAB_KILL_AT")) {
    std::raise(SIGKILL);
  }
  return result;
}
