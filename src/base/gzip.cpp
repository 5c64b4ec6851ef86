#include "base/gzip.hpp"

#include "base/units.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>

namespace gpuvet {
namespace {

constexpr int k_gzip_window_bits = MAX_WBITS + 16;

} // namespace

bool is_gzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b");
}

Result<std::string> gzip(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, k_gzip_window_bits, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    return failure(Error::Kind::failed, "no memory to pack gzip data");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, deflateEnd);
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != bytes.size()) {
    return failure(Error::Kind::failed, "too much data to pack");
  }
  packed.resize(stream.total_out);
  return packed;
}

Result<Unpacked> gunzip(std::string_view packed, std::size_t limit) {
  Unpacked unpacked;
  unpacked.cut = TRY(gunzip(packed, limit, [&](std::string_view piece) { unpacked.bytes += piece; }));
  return unpacked;
}

Result<bool> gunzip(std::string_view packed, std::size_t limit, const ByteSink& sink) {
  z_stream stream{};
  if (inflateInit2(&stream, k_gzip_window_bits) != Z_OK) {
    return failure(Error::Kind::failed, "no memory to unpack gzip data");
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> cleanup(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());

  std::size_t size = 0;
  std::array<char, 65536> chunk;
  while (true) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    const std::size_t got = chunk.size() - stream.avail_out;
    size += got;
    if (size > limit) {
      return invalid("unpacks to more than the limit of {}", format_size(limit));
    }
    sink({chunk.data(), got});
    if (status == Z_STREAM_END) {
      const auto rest = packed.substr(packed.size() - stream.avail_in);
      if (rest.find_first_not_of(std::string_view("\0\r\n", 3)) == std::string_view::npos) {
        return false;
      }
      if (!is_gzip(rest)) {
        return invalid("other data follows the gzip data, at byte {}; give it as a file of its own",
                       packed.size() - rest.size());
      }
      inflateReset(&stream);
    } else if (status == Z_BUF_ERROR) {
      return true;
    } else if (status != Z_OK) {
      return invalid("damaged gzip data near byte {}: {}", packed.size() - stream.avail_in,
                     stream.msg != nullptr ? stream.msg : "unknown fault");
    }
  }
}

} // namespace gpuvet
