#include "evidence/device_names.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr auto k_not_found = std::string_view::npos;

// The first line after `from` that starts an entry: neither indented, nor a comment, nor empty.
std::size_t next_entry(std::string_view database, std::size_t from) {
  for (auto at = database.find('\n', from); at != k_not_found && at + 1 < database.size();
       at = database.find('\n', at + 1)) {
    if (!is_blank(database[at + 1]) && database[at + 1] != '#') {
      return at + 1;
    }
  }
  return database.size();
}

// Vendors are sorted by id, and the class list ("C 03 ...") follows them.
std::size_t find_vendor(std::string_view database, std::uint16_t vendor) {
  std::size_t low = 0;
  std::size_t high = database.size();
  while (low < high) {
    const std::size_t middle = low + (high - low) / 2;
    const std::size_t entry = next_entry(database, middle);
    const auto id = parse_hex(database.substr(entry, 4)).value_or(0x10000);
    if (id == vendor) {
      return entry;
    }
    if (id < vendor) {
      low = entry;
    } else {
      high = middle;
    }
  }
  return k_not_found;
}

} // namespace

std::string look_up_name(std::string_view database, pci::DeviceId id) {
  const std::size_t start = find_vendor(database, id.vendor);
  if (start == k_not_found) {
    return {};
  }
  const auto section = database.substr(start, next_entry(database, start) - start);
  const auto vendor = trim(before(section.substr(std::min<std::size_t>(4, section.size())), "\n"));
  if (const auto device = after(section, fmt::format("\n\t{:04x}  ", id.device))) {
    return fmt::format("{} {}", vendor, before(*device, "\n"));
  }
  return fmt::format("{} Device {:04x}", vendor, id.device);
}

DeviceNames::DeviceNames(const Root& root) {
  for (const char* path : {"/usr/share/misc/pci.ids", "/usr/share/hwdata/pci.ids", "/usr/share/pci.ids"}) {
    const auto file = root.open(path, O_RDONLY);
    struct stat status{};
    if (!file || ::fstat(file->get(), &status) != 0) {
      continue;
    }
    const auto size = static_cast<std::size_t>(status.st_size);
    if (void* memory = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file->get(), 0); memory != MAP_FAILED) {
      m_database = {static_cast<const char*>(memory), size};
      return;
    }
  }
}

DeviceNames::~DeviceNames() {
  if (!m_database.empty()) {
    ::munmap(const_cast<char*>(m_database.data()), m_database.size());
  }
}

} // namespace gpuvet
