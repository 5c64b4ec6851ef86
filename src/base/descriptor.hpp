#pragma once

#include "base/result.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace gpuvet {

// Owns a file descriptor. `name` is what error messages call it.
class Descriptor {
public:
  Descriptor() = default;
  Descriptor(int fd, std::string name) : m_fd(fd), m_name(std::move(name)) {}
  Descriptor(Descriptor&& other) noexcept
      : m_fd(std::exchange(other.m_fd, -1)), m_name(std::move(other.m_name)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor() { close(); }

  // Adds O_CLOEXEC and O_NOCTTY to `flags`.
  static Result<Descriptor> open(const std::string& path, int flags, unsigned mode = 0);

  int get() const { return m_fd; }
  void close();

  // Stops at the end of the file or after `most` bytes.
  Result<std::string> read_up_to(std::size_t most) const;
  // The same, until `bytes` holds `most`.
  Result<> read_more(std::string& bytes, std::size_t most) const;
  // One read at `offset`; the result is short where the file is.
  Result<std::string> read_at(std::uint64_t offset, std::size_t length) const;
  Result<> write_all(std::string_view bytes) const;

private:
  int m_fd = -1;
  std::string m_name;
};

} // namespace gpuvet
