// Keeps the time and memory that a large kernel log takes small.
#pragma once

#include "input/log/log_folder.hpp"

namespace gpuvet {

struct InputFile {
  FoldedText content; // the bytes as they are, unless `is_folded`
  std::size_t size = 0;
  bool is_folded = false;
  bool is_cut = false; // Its gzip data stops early.
};

// A file, or stdin for "-". Large plain text is cleaned and folded as it comes, and is never held whole.
Result<InputFile> read_input_file(const std::string& path);
// Takes off one layer of packing, and treats what comes out in the same way.
Result<InputFile> unpack_input(std::string_view packed);
// For clean text that had to be decoded, or taken out of an archive.
FoldedText folded_if_large(std::string text);

} // namespace gpuvet
