// The simulated machine's files, by their paths on that machine. The preloaded library never sees these
// calls.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpusim::kernel {

using Path = std::string;
using Words = std::vector<std::string>;

// Straight from `environ`, since bash has a getenv of its own. Empty when unset.
std::string variable(std::string_view name);
// GPUVET_ROOT with links resolved, or empty.
const std::string& machine_root();
// The machine's name for a resolved path of this host, if it lies below the root.
std::optional<Path> on_machine(std::string_view host_path);
std::string resolved(const std::string& host_path);

Words split(std::string_view text, std::string_view separators);
std::string base_name(const Path& path);
Path folder_of(const Path& path);
std::string hex(std::uint64_t value, int digits);
// As the kernel's kstrtoull with base 0, which allows one final newline.
std::optional<std::uint64_t> parse_number(std::string_view text);
std::string_view without_newline(std::string_view text);

std::string read_host_file(const std::string& host_path);
std::string host_link_target(const std::string& host_path);

bool exists(const Path& path);
Words list(const Path& folder);
std::string load(const Path& path);
std::string load_line(const Path& path);
std::string link_target(const Path& path);
// In place, so that open descriptors see it. Missing folders are made.
void store(const Path& path, std::string_view bytes);
// Atomic among processes. Returns the new size.
std::size_t append(const Path& path, std::string_view bytes);
void make_folder(const Path& path);
void make_link(const Path& path, const Path& target);
void remove_tree(const Path& path);
void remove_if_empty(const Path& folder);

// Only one process of the machine has one at a time.
class Exclusive {
public:
  Exclusive();
  ~Exclusive();
  Exclusive(const Exclusive&) = delete;
  Exclusive& operator=(const Exclusive&) = delete;

private:
  int m_descriptor;
};

// Sets aside what a driver or module shows while it is active, and brings it back.
void park(const Path& path);
bool unpark(const Path& path);

// What sysfs does not show, from the lines "KIND SUBJECT WORD..." that the generator left.
std::optional<Words> fact(std::string_view kind, std::string_view subject);
std::string fact_word(std::string_view kind, std::string_view subject);

// True from the version whose behaviour the lab saw on 6.12, false for that of 6.1.
bool is_recent_kernel();
void log_message(const std::string& text);

} // namespace gpusim::kernel
