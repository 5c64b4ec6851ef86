#include "kernel/files.hpp"

#include <climits>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpusim::kernel {
namespace {

constexpr const char* k_parked = "/sim/kernel/parked";

long open_directly(const std::string& host_path, int flags) {
  // A scenario may have put a FIFO there.
  return ::syscall(SYS_openat, AT_FDCWD, host_path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0644);
}

std::string on_host(const Path& path) {
  return machine_root() + path;
}

// Flat, so that a parked folder never lies inside another.
Path parking_place(Path path) {
  std::ranges::replace(path, '/', '+');
  return k_parked + ("/" + path);
}

bool move_tree(const Path& from, const Path& to) {
  if (!exists(from)) {
    return false;
  }
  remove_tree(to);
  make_folder(folder_of(to));
  return ::rename(on_host(from).c_str(), on_host(to).c_str()) == 0;
}

} // namespace

std::string variable(std::string_view name) {
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with(name) && text.substr(name.size()).starts_with('=')) {
      return std::string(text.substr(name.size() + 1));
    }
  }
  return "";
}

std::string resolved(const std::string& host_path) {
  std::array<char, PATH_MAX> path{};
  return ::realpath(host_path.c_str(), path.data()) != nullptr ? path.data() : "";
}

const std::string& machine_root() {
  // Never destroyed, since programs still write while they exit.
  static const auto* const root = [] {
    const auto folder = resolved(variable("GPUVET_ROOT"));
    // Only a tree that the generator made, so that the real /sys is never taken for one.
    const bool generated = !folder.empty() && ::access((folder + "/sim/kernel/facts").c_str(), F_OK) == 0;
    return new std::string(generated && folder != "/" ? folder : "");
  }();
  return *root;
}

std::optional<Path> on_machine(std::string_view host_path) {
  const auto& root = machine_root();
  if (root.empty() || !host_path.starts_with(root + "/")) {
    return std::nullopt;
  }
  return Path(host_path.substr(root.size()));
}

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (auto start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::string base_name(const Path& path) {
  return path.substr(path.rfind('/') + 1);
}

Path folder_of(const Path& path) {
  return path.substr(0, path.rfind('/'));
}

std::string hex(std::uint64_t value, int digits) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%0*llx", digits, static_cast<unsigned long long>(value));
  return text.data();
}

std::string_view without_newline(std::string_view text) {
  return text.substr(0, text.size() - (text.ends_with('\n') ? 1 : 0));
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  text = without_newline(text);
  const int base = text.starts_with("0x") ? 16 : text.starts_with('0') ? 8 : 10;
  text.remove_prefix(base == 16 ? 2 : 0);
  std::uint64_t value = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

std::string read_host_file(const std::string& host_path) {
  const auto fd = open_directly(host_path, O_RDONLY);
  std::string bytes;
  std::array<char, 4096> chunk{};
  for (long got = 0; (got = ::syscall(SYS_read, fd, chunk.data(), chunk.size())) > 0;) {
    bytes.append(chunk.data(), got);
  }
  ::syscall(SYS_close, fd);
  return bytes;
}

std::string host_link_target(const std::string& host_path) {
  std::array<char, PATH_MAX> target;
  const auto length = ::readlink(host_path.c_str(), target.data(), target.size());
  return length < 0 ? "" : std::string(target.data(), length);
}

bool exists(const Path& path) {
  struct stat status{};
  return ::lstat(on_host(path).c_str(), &status) == 0;
}

Words list(const Path& folder) {
  Words names;
  if (DIR* open = ::opendir(on_host(folder).c_str())) {
    while (const dirent* entry = ::readdir(open)) {
      if (const std::string_view name = entry->d_name; name != "." && name != "..") {
        names.emplace_back(name);
      }
    }
    ::closedir(open);
  }
  std::ranges::sort(names);
  return names;
}

std::string load(const Path& path) {
  return read_host_file(on_host(path));
}

std::string load_line(const Path& path) {
  return std::string(without_newline(load(path)));
}

std::string link_target(const Path& path) {
  return host_link_target(on_host(path));
}

void store(const Path& path, std::string_view bytes) {
  make_folder(folder_of(path));
  const auto fd = open_directly(on_host(path), O_WRONLY | O_CREAT);
  ::syscall(SYS_write, fd, bytes.data(), bytes.size());
  ::syscall(SYS_ftruncate, fd, bytes.size());
  ::syscall(SYS_close, fd);
}

std::size_t append(const Path& path, std::string_view bytes) {
  make_folder(folder_of(path));
  const auto fd = open_directly(on_host(path), O_WRONLY | O_CREAT | O_APPEND);
  ::syscall(SYS_write, fd, bytes.data(), bytes.size());
  const auto size = ::lseek(static_cast<int>(fd), 0, SEEK_CUR);
  ::syscall(SYS_close, fd);
  return size;
}

void make_folder(const Path& path) {
  if (!path.empty() && !exists(path)) {
    make_folder(folder_of(path));
    ::mkdir(on_host(path).c_str(), 0755);
  }
}

void make_link(const Path& path, const Path& target) {
  make_folder(folder_of(path));
  auto common = folder_of(path);
  std::string up;
  for (; !target.starts_with(common + "/"); common = folder_of(common)) {
    up += "../";
  }
  const auto relative = up + target.substr(common.size() + 1);
  ::syscall(SYS_symlinkat, relative.c_str(), AT_FDCWD, on_host(path).c_str());
}

void remove_tree(const Path& path) {
  if (::unlink(on_host(path).c_str()) != 0) {
    const auto prefix = path + "/";
    for (const auto& name : list(path)) {
      remove_tree(prefix + name);
    }
    remove_if_empty(path);
  }
}

void remove_if_empty(const Path& folder) {
  ::rmdir(on_host(folder).c_str());
}

Exclusive::Exclusive() : m_descriptor(static_cast<int>(open_directly(on_host("/sim/kernel"), O_RDONLY))) {
  TEMP_FAILURE_RETRY(::flock(m_descriptor, LOCK_EX));
}

Exclusive::~Exclusive() {
  ::syscall(SYS_close, m_descriptor);
}

void park(const Path& path) {
  move_tree(path, parking_place(path));
}

bool unpark(const Path& path) {
  return move_tree(parking_place(path), path);
}

std::optional<Words> fact(std::string_view kind, std::string_view subject) {
  static const auto* const facts = new std::string("\n" + load("/sim/kernel/facts"));
  const auto key = "\n" + std::string(kind) + " " + std::string(subject) + " ";
  const auto found = facts->find(key);
  if (found == std::string::npos) {
    return std::nullopt;
  }
  const auto start = found + key.size();
  return split(std::string_view(*facts).substr(start, facts->find('\n', start) - start), " ");
}

std::string fact_word(std::string_view kind, std::string_view subject) {
  const auto words = fact(kind, subject).value_or(Words());
  return words.empty() ? "" : words.front();
}

bool is_recent_kernel() {
  auto parts = split(load("/proc/sys/kernel/osrelease"), ".-\n");
  parts.resize(2);
  return parse_number(parts[0]).value_or(0) * 1000 + parse_number(parts[1]).value_or(0) >= 6004;
}

void log_message(const std::string& text) {
  if (exists("/dev/kmsg")) {
    const auto sequence = std::ranges::count(load("/dev/kmsg"), '\n');
    append("/dev/kmsg",
           "4," + std::to_string(sequence) + "," + std::to_string(sequence * 10'000) + ",-;" + text + "\n");
  }
}

} // namespace gpusim::kernel
