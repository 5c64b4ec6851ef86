#include "base/descriptor.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  if (this != &other) {
    close();
    m_fd = std::exchange(other.m_fd, -1);
    m_name = std::move(other.m_name);
  }
  return *this;
}

Result<Descriptor> Descriptor::open(const std::string& path, int flags, unsigned mode) {
  const auto fd =
      static_cast<int>(TEMP_FAILURE_RETRY(::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode)));
  if (fd < 0) {
    return errno_failure(path, errno);
  }
  return Descriptor(fd, path);
}

void Descriptor::close() {
  if (m_fd >= 0) {
    ::close(std::exchange(m_fd, -1));
  }
}

namespace {

// One call costs less than a fault for each page. Kernels before 5.14 refuse it, and then fault as usual.
void fault_in(std::string& bytes) {
  constexpr int populate_write = 23;
  constexpr std::size_t page = 4096;
  void* start = bytes.data() + bytes.size();
  if (std::size_t room = bytes.capacity() - bytes.size(); std::align(page, page, start, room) != nullptr) {
    ::madvise(start, room / page * page, populate_write);
  }
}

} // namespace

Result<std::string> Descriptor::read_up_to(std::size_t most) const {
  std::string bytes;
  TRY(read_more(bytes, most));
  return bytes;
}

Result<> Descriptor::read_more(std::string& bytes, std::size_t most) const {
  std::array<char, 65536> chunk;
  const std::size_t earlier = bytes.size();
  while (bytes.size() < most) {
    const auto got =
        TEMP_FAILURE_RETRY(::read(m_fd, chunk.data(), std::min(chunk.size(), most - bytes.size())));
    if (got < 0) {
      return errno_failure(m_name, errno);
    }
    if (got == 0) {
      break;
    }
    struct stat status{};
    if (bytes.size() == earlier && bytes.capacity() < most && std::cmp_equal(got, chunk.size()) &&
        ::fstat(m_fd, &status) == 0) {
      bytes.reserve(std::min(most, static_cast<std::size_t>(status.st_size)));
      fault_in(bytes);
    }
    bytes.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return {};
}

Result<std::string> Descriptor::read_at(std::uint64_t offset, std::size_t length) const {
  std::string bytes(length, '\0');
  const auto got = TEMP_FAILURE_RETRY(::pread(m_fd, bytes.data(), length, static_cast<off_t>(offset)));
  if (got < 0) {
    return errno_failure(m_name, errno);
  }
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

Result<> Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const auto written = TEMP_FAILURE_RETRY(::write(m_fd, bytes.data(), bytes.size()));
    if (written <= 0) {
      return errno_failure(m_name, written < 0 ? errno : EIO);
    }
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

} // namespace gpuvet
