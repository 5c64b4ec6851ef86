// gzip and tar need no library. xz, zstd, bzip2 and zip are read by the host's libarchive, and nothing is
// ever written to disk. Of their errors, only those of a limit are `invalid`.
#pragma once

#include "base/gzip.hpp"
#include "base/tar.hpp"

namespace gpuvet {

// What a folder or an archive holds.
struct Collection {
  Archive files;
  std::vector<std::string> links; // They are not followed, since the collection may be anyone's.
};

bool is_compressed(std::string_view bytes);
// Takes off one layer. True when the data was cut, and the sink has what came before.
Result<bool> decompress(std::string_view packed, std::size_t limit, const ByteSink& sink);

bool is_zip(std::string_view bytes);
Result<Collection> read_zip(std::string_view packed, std::size_t limit);

} // namespace gpuvet
