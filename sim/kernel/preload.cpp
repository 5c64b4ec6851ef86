// The C library calls through which a program reaches the simulated kernel.
//
// A descriptor is recognised by its link in /proc/self/fd, so it stays known across dup, fork and exec.
// stdio's own writes cannot be intercepted. An attribute opened only for writing is therefore a memfd,
// and what lands there is stored when the stream is flushed or closed.

#include "kernel/faults.hpp"
#include "kernel/holders.hpp"
#include "kernel/stores.hpp"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define GPUSIM_NEXT(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))

namespace gpusim::kernel {
namespace {

constexpr std::string_view k_memfd_link = "/memfd:gpusim:";
constexpr std::string_view k_deleted = " (deleted)";

// Looking at a call must not change what a successful one leaves in errno.
struct KeepErrno {
  int saved = errno;
  ~KeepErrno() { errno = saved; }
};

struct Target {
  Path path; // empty when the descriptor is not the machine's
  bool is_buffer = false;
};

int fail_with(int error) {
  errno = error;
  return -1;
}

std::string descriptor_link(int fd) {
  return "/proc/self/fd/" + std::to_string(fd);
}

Target target_of(int fd) {
  if (machine_root().empty()) {
    return {};
  }
  const KeepErrno keep;
  auto link = host_link_target(descriptor_link(fd));
  link.resize(link.size() - (link.ends_with(k_deleted) ? k_deleted.size() : 0));
  if (link.starts_with(k_memfd_link)) {
    return {link.substr(k_memfd_link.size()), true};
  }
  return {on_machine(link).value_or("")};
}

// The attribute that a path names, with links resolved. It need not exist.
std::optional<Path> attribute_at(int folder, const char* name) {
  if (machine_root().empty()) {
    return std::nullopt;
  }
  const KeepErrno keep;
  std::string path = name;
  if (!path.starts_with('/')) {
    path.insert(0, folder == AT_FDCWD ? "./" : descriptor_link(folder) + "/");
  }
  const auto found = on_machine(resolved(folder_of(path) + "/") + "/" + base_name(path));
  return found && found->starts_with("/sys/") ? found : std::nullopt;
}

int refusal_to_read(const Path& path) {
  const auto name = base_name(path);
  if (name == "sriov_numvfs" || (name == "driver_override" && !is_recent_kernel())) {
    wait_for_lock(Device{folder_of(path)});
  }
  return is_write_only(path) && exists(path) ? EACCES : 0;
}

int open_file(int folder, const char* name, int flags, mode_t mode) {
  const auto path = attribute_at(folder, name);
  if (!path) {
    return GPUSIM_NEXT(openat)(folder, name, flags, mode);
  }
  finish_released_removals();
  const int access = flags & O_ACCMODE;
  if (const int error = access == O_WRONLY ? 0 : refusal_to_read(*path); error != 0) {
    return fail_with(error);
  }
  struct stat status{};
  if (::fstatat(folder, name, &status, 0) != 0) {
    return fail_with((flags & O_CREAT) != 0 ? EACCES : errno);
  }
  if (access != O_RDONLY && S_ISREG(status.st_mode)) {
    if (!is_writable(*path) || fact("user", "unprivileged")) {
      return fail_with(EACCES);
    }
    if (access == O_WRONLY && base_name(*path) != "config") {
      return ::memfd_create(("gpusim:" + *path).c_str(), (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
    }
  }
  return GPUSIM_NEXT(openat)(folder, name, flags & ~O_TRUNC, mode);
}

// Nothing when the write is an ordinary one. Without an offset it is at the descriptor's own.
std::optional<ssize_t> write_to_machine(int fd, const void* data, std::size_t size, std::optional<off_t> at) {
  const auto path = target_of(fd).path;
  if (path.empty() || size == 0 || (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    return std::nullopt;
  }
  if (!path.starts_with("/sys/")) {
    return is_on_full_disk(path) ? std::optional<ssize_t>(fail_with(ENOSPC)) : std::nullopt;
  }
  const bool is_config = base_name(path) == "config";
  const off_t offset = at.value_or(::lseek(fd, 0, SEEK_CUR));
  if (const int error = store_attribute(path, {static_cast<const char*>(data), size}, offset); error != 0) {
    return fail_with(error);
  }
  if (is_config && !at) {
    ::lseek(fd, static_cast<off_t>(size), SEEK_CUR);
  }
  return size;
}

int store_buffered(int fd) {
  const KeepErrno keep;
  const auto target = target_of(fd);
  const auto text = target.is_buffer ? read_host_file(descriptor_link(fd)) : "";
  if (text.empty() || ::ftruncate(fd, 0) != 0) {
    return 0;
  }
  ::lseek(fd, 0, SEEK_SET);
  return store_attribute(target.path, text, 0);
}

int flush_stream(FILE* stream) {
  const int result = GPUSIM_NEXT(fflush)(stream);
  if (const int error = stream != nullptr ? store_buffered(stream->_fileno) : 0; error != 0) {
    stream->_flags |= _IO_ERR_SEEN;
    return fail_with(error);
  }
  return result;
}

int sync_file(int fd, int (*sync)(int)) {
  if (target_of(fd).path.empty()) {
    return sync(fd);
  }
  const int error = machine_sync([&] { return sync(fd) == 0 ? 0 : errno; });
  return error == 0 ? 0 : fail_with(error);
}

mode_t mode_argument(int flags, va_list rest) {
  return (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
}

[[gnu::constructor]] void start_kernel() {
  const KeepErrno keep;
  machine_root();
  if (const auto run = prepare_faults(); !run.empty()) {
    GPUSIM_NEXT(setenv)(k_run_variable, run.c_str(), 1);
  }
}

} // namespace

// Each function takes the C library's symbol, and its alias takes the large-file one.
#define GPUSIM_REPLACES(symbol) __asm__(symbol) __attribute__((visibility("default")))
#define GPUSIM_ALIAS(function, symbol, other)                                                                \
  decltype(function) function##_alias GPUSIM_REPLACES(other) __attribute__((alias(symbol)))

int on_open(const char* name, int flags, ...) GPUSIM_REPLACES("open");
int on_open(const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const auto mode = mode_argument(flags, rest);
  va_end(rest);
  return open_file(AT_FDCWD, name, flags, mode);
}
GPUSIM_ALIAS(on_open, "open", "open64");

int on_openat(int folder, const char* name, int flags, ...) GPUSIM_REPLACES("openat");
int on_openat(int folder, const char* name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const auto mode = mode_argument(flags, rest);
  va_end(rest);
  return open_file(folder, name, flags, mode);
}
GPUSIM_ALIAS(on_openat, "openat", "openat64");

// What _FORTIFY_SOURCE makes of an open without a mode.
int on_checked_open(const char* name, int flags) GPUSIM_REPLACES("__open_2");
int on_checked_open(const char* name, int flags) {
  return open_file(AT_FDCWD, name, flags, 0);
}
GPUSIM_ALIAS(on_checked_open, "__open_2", "__open64_2");

FILE* on_fopen(const char* name, const char* mode) GPUSIM_REPLACES("fopen");
FILE* on_fopen(const char* name, const char* mode) {
  if (mode[0] == 'r' || !attribute_at(AT_FDCWD, name)) {
    return GPUSIM_NEXT(fopen)(name, mode);
  }
  const int fd = open_file(AT_FDCWD, name, O_WRONLY | O_CREAT, 0);
  return fd < 0 ? nullptr : ::fdopen(fd, "w");
}
GPUSIM_ALIAS(on_fopen, "fopen", "fopen64");

ssize_t on_write(int fd, const void* data, std::size_t size) GPUSIM_REPLACES("write");
ssize_t on_write(int fd, const void* data, std::size_t size) {
  static const auto next = GPUSIM_NEXT(write);
  const auto result = write_to_machine(fd, data, size, std::nullopt);
  return result ? *result : next(fd, data, size);
}

ssize_t on_pwrite(int fd, const void* data, std::size_t size, off_t at) GPUSIM_REPLACES("pwrite");
ssize_t on_pwrite(int fd, const void* data, std::size_t size, off_t at) {
  const auto result = write_to_machine(fd, data, size, at);
  return result ? *result : GPUSIM_NEXT(pwrite)(fd, data, size, at);
}
GPUSIM_ALIAS(on_pwrite, "pwrite", "pwrite64");

int on_fflush(FILE* stream) GPUSIM_REPLACES("fflush");
int on_fflush(FILE* stream) {
  return flush_stream(stream);
}

int on_fclose(FILE* stream) GPUSIM_REPLACES("fclose");
int on_fclose(FILE* stream) {
  const int error = target_of(stream->_fileno).is_buffer && flush_stream(stream) != 0 ? errno : 0;
  const int result = GPUSIM_NEXT(fclose)(stream);
  return error == 0 ? result : fail_with(error);
}

int on_fsync(int fd) GPUSIM_REPLACES("fsync");
int on_fsync(int fd) {
  return sync_file(fd, GPUSIM_NEXT(fsync));
}

int on_fdatasync(int fd) GPUSIM_REPLACES("fdatasync");
int on_fdatasync(int fd) {
  return sync_file(fd, GPUSIM_NEXT(fdatasync));
}

} // namespace gpusim::kernel
