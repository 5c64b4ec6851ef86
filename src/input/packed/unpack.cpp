#include "input/packed/unpack.hpp"

#include "base/clean_text.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "input/packed/libarchive.hpp"

#include <array>
#include <memory>

#include <sys/stat.h>

namespace gpuvet {
namespace {

struct Compression {
  std::string_view name;
  Libarchive::Filter filter;
  int (*Libarchive::*support)(Libarchive::Reader*);
};

constexpr Compression k_compressions[] = {
    {"xz", Libarchive::xz, &Libarchive::read_support_filter_xz},
    {"zstd", Libarchive::zstd, &Libarchive::read_support_filter_zstd},
    {"bzip2", Libarchive::bzip2, &Libarchive::read_support_filter_bzip2}};

// What an entry counts for beside its name and content, as in a tar. Millions of empty ones are a bomb too.
constexpr std::size_t k_zip_entry_cost = 512;

const Compression* compression_of(std::string_view bytes) {
  const auto* found = std::ranges::find(k_compressions, packed_format(bytes), &Compression::name);
  return found == std::end(k_compressions) ? nullptr : found;
}

// One packed file, read entry by entry within one limit.
class PackedFile {
public:
  // With no compression, it is a zip.
  static Result<PackedFile> open(std::string_view packed, const Compression* compression, std::size_t limit) {
    const auto format = packed_format(packed);
    const auto unreadable = [&](std::string_view why) {
      return failure(Error::Kind::absent, "packed with {}, and {}; install libarchive, or unpack it first",
                     format, why);
    };
    const auto& api = Libarchive::load();
    if (!api) {
      return unreadable(api.error().message);
    }
    PackedFile file(*api, format, limit);
    auto* const reader = file.m_reader.get();
    if (reader == nullptr) {
      return failure(Error::Kind::failed, "no memory to unpack {} data", format);
    }
    if (compression == nullptr) {
      // The other reader of zip goes without the directory at the end, and so would miss that a file was cut.
      api->read_support_format_zip_seekable(reader);
    } else if (((*api).*compression->support)(reader) != Libarchive::ok) {
      // A library that lacks the format only warns, and would start a program from PATH.
      return unreadable("this libarchive.so.13 was built without that");
    } else {
      // Left to choose, it would take off layer after layer, past every limit.
      api->read_append_filter(reader, compression->filter);
      api->read_support_format_empty(reader);
      api->read_support_format_raw(reader);
    }
    // Damage in the first block would otherwise pass for an empty stream.
    if (api->read_open_memory(reader, packed.data(), packed.size()) != Libarchive::ok ||
        api->error_string(reader) != nullptr) {
      return file.damaged();
    }
    return file;
  }

  // Null at the end. A warning is about the encoding of the entry's name.
  Result<Libarchive::Entry*> next() const {
    Libarchive::Entry* entry = nullptr;
    const int status = m_api->read_next_header(m_reader.get(), &entry);
    if (status < Libarchive::warning) {
      return damaged();
    }
    return status == Libarchive::end ? nullptr : entry;
  }

  Result<> read_content(const ByteSink& sink) {
    std::array<char, 65536> chunk;
    while (const auto got = m_api->read_data(m_reader.get(), chunk.data(), chunk.size())) {
      if (got < 0) {
        return damaged();
      }
      TRY(check_room(static_cast<std::size_t>(got)));
      m_used += static_cast<std::size_t>(got);
      sink({chunk.data(), static_cast<std::size_t>(got)});
    }
    return {};
  }

  Result<std::string> content() {
    std::string bytes;
    TRY(read_content([&](std::string_view piece) { bytes += piece; }));
    return bytes;
  }

  Result<> add_entry(Libarchive::Entry* entry, Collection& collection) {
    const char* path = m_api->entry_pathname(entry);
    const auto name = path != nullptr ? path : fmt::format("file {}", collection.files.size() + 1);
    m_used += k_zip_entry_cost + name.size();
    // The declared size spares unpacking an honest bomb. `content` does not rely on it.
    TRY(check_room(static_cast<std::size_t>(m_api->entry_size(entry))));
    if (const auto type = m_api->entry_filetype(entry); S_ISLNK(type)) {
      collection.links.push_back(name);
    } else if (S_ISREG(type) && !collection.files.emplace(name, TRY(content().within(name))).second) {
      return failure(Error::Kind::failed, "{} is in the archive twice", name);
    }
    return {};
  }

  std::size_t packed_bytes_read() const {
    return static_cast<std::size_t>(m_api->filter_bytes(m_reader.get(), -1));
  }

private:
  PackedFile(const Libarchive& api, std::string_view format, std::size_t limit)
      : m_api(&api), m_reader(api.read_new(), api.read_free), m_format(format), m_limit(limit) {}

  Result<> check_room(std::size_t size) const {
    if (m_used > m_limit || size > m_limit - m_used) {
      return invalid("unpacks to more than the limit of {}", format_size(m_limit));
    }
    return {};
  }

  Failure damaged() const {
    const char* reason = m_api->error_string(m_reader.get());
    return failure(Error::Kind::failed, "the {} data is damaged, cut short or encrypted{}", m_format,
                   reason != nullptr ? fmt::format(" ({})", trim(reason)) : "");
  }

  const Libarchive* m_api;
  std::unique_ptr<Libarchive::Reader, int (*)(Libarchive::Reader*)> m_reader;
  std::string_view m_format;
  std::size_t m_limit;
  std::size_t m_used = 0;
};

} // namespace

bool is_compressed(std::string_view bytes) {
  return is_gzip(bytes) || compression_of(bytes) != nullptr;
}

Result<bool> decompress(std::string_view packed, std::size_t limit, const ByteSink& sink) {
  const Compression* compression = compression_of(packed);
  if (compression == nullptr) {
    return gunzip(packed, limit, sink);
  }
  auto file = TRY(PackedFile::open(packed, compression, limit));
  if (TRY(file.next()) != nullptr) {
    TRY(file.read_content(sink));
  }
  // The reader of bzip2 stops without a word at whatever was appended.
  const auto read = file.packed_bytes_read();
  if (packed.find_first_not_of(std::string_view("\0\r\n", 3), read) != std::string_view::npos) {
    return failure(Error::Kind::failed,
                   "other data follows the {} data, at byte {}; give it as a file of its own",
                   compression->name, read);
  }
  return false;
}

bool is_zip(std::string_view bytes) {
  return packed_format(bytes) == "zip";
}

Result<Collection> read_zip(std::string_view packed, std::size_t limit) {
  auto file = TRY(PackedFile::open(packed, nullptr, limit));
  Collection collection;
  while (auto* const entry = TRY(file.next())) {
    TRY(file.add_entry(entry, collection));
  }
  return collection;
}

} // namespace gpuvet
