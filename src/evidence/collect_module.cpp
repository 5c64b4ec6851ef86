#include "evidence/collect_module.hpp"

#include "base/gzip.hpp"
#include "nvidia/library.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <memory>

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_module = 512 * k_mib;
constexpr std::size_t k_largest_module_section = 4 * k_mib;
// Debian renames the module, and has modprobe load it under NVIDIA's name.
constexpr std::string_view k_module_file_names[] = {"nvidia", "nvidia-current", "nvidia-current-open"};

using ModuleBytes = std::function<Reading(std::uint64_t offset, std::size_t length)>;

// The id follows the note's header and the name "GNU".
std::string build_id_in_note(std::string_view note) {
  std::string digits;
  for (const char byte : note.substr(std::min(note.size(), sizeof(Elf64_Nhdr) + 4), 64)) {
    digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return digits;
}

Reading find_module_file(const Root& root) {
  const auto kernel = TRY(root.read("/proc/sys/kernel/osrelease", k_kib));
  const auto folder = fmt::format("/lib/modules/{}/", trim(kernel));
  const auto list = TRY(root.read(folder + "modules.dep", 16 * k_mib));
  std::vector<std::string> found;
  for (auto at = list.find("nvidia"); at != std::string::npos;
       at = list.find("nvidia", list.find('\n', at))) {
    const auto file = before(std::string_view(list).substr(list.rfind('\n', at) + 1), ":");
    if (std::ranges::count(k_module_file_names, before(base_name(file), ".ko")) != 0) {
      found.push_back(fmt::format("{}{}", file.starts_with('/') ? "" : folder, file));
    }
  }
  // Among several names, Debian's alternatives choose.
  return found.size() == 1 ? Reading(found.front())
                           : failure(Error::Kind::absent, "modules.dep names no single module nvidia");
}

template <typename Header>
Result<Header> elf_header_at(const ModuleBytes& read, std::uint64_t offset) {
  const auto bytes = TRY(read(offset, sizeof(Header)));
  if (bytes.size() != sizeof(Header)) {
    return failure(Error::Kind::failed, "the module is cut short");
  }
  Header header{};
  std::memcpy(&header, bytes.data(), sizeof header);
  return header;
}

std::string shown_module_info(std::string_view section) {
  std::string lines;
  for (const auto entry : split(section, '\0')) {
    if (const auto name = before(entry, "=");
        name == "version" || name == "srcversion" || name == "license") {
      lines += printable(entry.substr(0, 80)) + '\n';
    }
  }
  return lines;
}

Reading describe_module_image(const ModuleBytes& read) {
  const auto file = TRY(elf_header_at<Elf64_Ehdr>(read, 0));
  if (std::memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_ident[EI_CLASS] != ELFCLASS64) {
    return failure(Error::Kind::failed, "the module is not a 64-bit ELF file");
  }
  const auto section = [&](unsigned index) {
    return elf_header_at<Elf64_Shdr>(read, file.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto content = [&](const Elf64_Shdr& header) {
    return read(header.sh_offset, std::min<std::size_t>(header.sh_size, k_largest_module_section));
  };
  const auto names = TRY(content(TRY(section(file.e_shstrndx))));
  std::string lines;
  for (unsigned index = 0; index < file.e_shnum; ++index) {
    const auto header = TRY(section(index));
    const std::string_view name = names.c_str() + std::min<std::size_t>(header.sh_name, names.size());
    if (name == ".modinfo") {
      lines += shown_module_info(TRY(content(header)));
    } else if (name == ".note.gnu.build-id") {
      lines += "build_id=" + build_id_in_note(TRY(content(header))) + '\n';
    }
  }
  return lines;
}

// modprobe needs the same two libraries, so they are there wherever modules are packed so.
Result<std::size_t> unpack_module(std::string_view path, std::string_view packed, char* image) {
  std::size_t size = 0;
  if (path.ends_with(".zst")) {
    std::size_t (*decompress)(void*, std::size_t, const void*, std::size_t) = nullptr;
    TRY(Library::load(Root(), "libzstd.so.1")).find("ZSTD_decompress", decompress);
    size = decompress != nullptr ? decompress(image, k_largest_module, packed.data(), packed.size()) : 0;
  } else if (path.ends_with(".xz")) {
    int (*decode)(std::uint64_t*, std::uint32_t, const void*, const void*, std::size_t*, std::size_t, void*,
                  std::size_t*, std::size_t) = nullptr;
    TRY(Library::load(Root(), "liblzma.so.5")).find("lzma_stream_buffer_decode", decode);
    std::uint64_t memory = k_largest_module;
    std::size_t taken = 0;
    if (decode != nullptr) { // It leaves `size` alone when it fails.
      decode(&memory, 0, nullptr, packed.data(), &taken, packed.size(), image, &size, k_largest_module);
    }
  } else {
    size = TRY(gunzip(packed, k_largest_module)).bytes.copy(image, k_largest_module);
  }
  // zstd's error codes are the highest numbers.
  return size != 0 && size <= k_largest_module ? Result<std::size_t>(size)
                                               : failure(Error::Kind::failed, "{} cannot be unpacked", path);
}

Reading describe_packed_module(const Root& root, const std::string& path) {
  // Only the pages that are written take memory.
  const auto room = std::make_unique_for_overwrite<char[]>(k_largest_module);
  const std::string_view image(room.get(),
                               TRY(unpack_module(path, TRY(root.read(path, k_largest_module)), room.get())));
  return describe_module_image([&](std::uint64_t offset, std::size_t length) {
    return Reading(std::string(image.substr(std::min<std::size_t>(offset, image.size()), length)));
  });
}

} // namespace

void collect_module_identity(Recorder& recorder) {
  const Root& root = recorder.root();
  recorder.file(paths::k_nvidia_srcversion);
  recorder.file(paths::k_nvidia_taint);
  recorder.file(paths::k_verified_p2p, 4 * k_kib);
  recorder.record(paths::k_nvidia_build_id, [&]() -> Reading {
    return build_id_in_note(TRY(root.read("/sys/module/nvidia/notes/.note.gnu.build-id", k_kib)));
  });
  const auto path =
      recorder.record(paths::k_installed_module_path, [&] { return find_module_file(root); }).value_or("");
  if (path.ends_with(".ko")) {
    recorder.record(paths::k_installed_module, [&]() -> Reading {
      const auto file = TRY(root.open(path, O_RDONLY));
      return describe_module_image(
          [&](std::uint64_t offset, std::size_t length) { return file.read_at(offset, length); });
    });
  }
}

void collect_packed_module(Recorder& recorder) {
  if (const auto path = recorder.evidence().text(paths::k_installed_module_path); !path.empty()) {
    recorder.record(paths::k_installed_module, [&] { return describe_packed_module(recorder.root(), path); });
  }
}

bool has_packed_module(const Root& root, const Evidence& evidence, bool thorough) {
  const auto path = evidence.text(paths::k_installed_module_path);
  if (path.empty() || evidence.has(paths::k_installed_module)) {
    return false;
  }
  // A package gives a file its own time of modification, so the time of the inode's change is taken.
  struct stat status{};
  timespec uptime{};
  return thorough ||
         (::stat(root.resolve(path).c_str(), &status) == 0 && ::clock_gettime(CLOCK_BOOTTIME, &uptime) == 0 &&
          status.st_ctime >= std::time(nullptr) - uptime.tv_sec);
}

} // namespace gpuvet
