#include "evidence/device_names.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr auto k_not_found = std::string_view::npos;
constexpr std::uint64_t k_no_vendor = 0x10000;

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
    // One vendor fills a fifth of the file, so no search goes on beyond the part that is left.
    const std::size_t entry = next_entry(database.substr(0, high + 1), middle);
    const auto id = entry > high ? k_no_vendor : parse_hex(database.substr(entry, 4)).value_or(k_no_vendor);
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

std::string_view vendor_section(std::string_view database, std::uint16_t vendor) {
  const std::size_t start = find_vendor(database, vendor);
  return start == k_not_found ? "" : database.substr(start, next_entry(database, start) - start);
}

std::string name_in(std::string_view section, std::uint16_t id) {
  if (section.empty()) {
    return {};
  }
  const auto vendor = trim(before(section.substr(std::min<std::size_t>(4, section.size())), "\n"));
  if (const auto device = after(section, fmt::format("\n\t{:04x}  ", id))) {
    return fmt::format("{} {}", vendor, before(*device, "\n"));
  }
  return fmt::format("{} Device {:04x}", vendor, id);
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

std::string DeviceNames::name(pci::DeviceId id) {
  const auto [section, is_new] = m_sections.try_emplace(id.vendor);
  if (is_new) {
    section->second = vendor_section(m_database, id.vendor);
  }
  return name_in(section->second, id.device);
}

DeviceNames::~DeviceNames() {
  if (!m_database.empty()) {
    ::munmap(const_cast<char*>(m_database.data()), m_database.size());
  }
}

} // namespace gpuvet
