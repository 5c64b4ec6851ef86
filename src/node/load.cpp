#include "node/load.hpp"

#include "base/files.hpp"
#include "base/gzip.hpp"
#include "node/decode.hpp"
#include "node/paste/clean_text.hpp"
#include "node/paste/paste_reader.hpp"

#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_input = 512 * k_mib;
constexpr int k_deepest_folder = 4;
constexpr std::string_view k_known_forms =
    "a bundle, lspci or nvidia-smi output, a kernel log or nvidia-bug-report.log";

Result<std::string> unpack(const std::string& name, std::string bytes, PasteReader& reader) {
  if (!is_gzip(bytes)) {
    return bytes;
  }
  auto unpacked = TRY(gunzip(bytes, k_largest_input));
  if (unpacked.cut && unpacked.bytes.empty()) {
    return invalid("the gzip data stops before its first line");
  }
  if (unpacked.cut) {
    reader.add_gap({"the end of " + name, {Error::Kind::absent, "the gzip data stops early"}});
  }
  return std::move(unpacked.bytes);
}

Result<> read_text_file(const std::string& path, PasteReader& reader) {
  const std::string name = path == "-" ? "stdin" : path;
  auto bytes = TRY(unpack(name, TRY(read_file(path, k_largest_input)), reader).within(name));
  if (!TRY(reader.read(name, TRY(clean_text(std::move(bytes)).within(name))).within(name))) {
    return invalid("{}: not recognised as {}", name, k_known_forms);
  }
  return {};
}

// A folder may hold other things too, so only a folder with nothing usable is an error.
Result<int> read_folder(const std::string& folder, int depth, PasteReader& reader) {
  int used = 0;
  for (const auto& name : TRY(list_folder(folder))) {
    const auto path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (name.starts_with('.') || ::stat(path.c_str(), &status) != 0) {
      continue;
    }
    if (S_ISDIR(status.st_mode) && depth < k_deepest_folder) {
      used += TRY(read_folder(path, depth + 1, reader));
    } else if (S_ISREG(status.st_mode)) {
      auto text = clean_text(TRY(unpack(path, TRY(read_file(path, k_largest_input)), reader).within(path)));
      used += text && TRY(reader.read(path, std::move(*text)).within(path)) ? 1 : 0;
    }
  }
  return used;
}

} // namespace

Result<Node> load_machine(const Root& root, const CollectOptions& options) {
  Node node = decode_evidence(collect(root, options), Source::live);
  node.simulated = root.simulated();
  return node;
}

Result<Node> load_files(const std::vector<std::string>& paths) {
  PasteReader reader;
  for (const auto& path : paths) {
    struct stat status{};
    if (path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) {
      TRY(read_text_file(path, reader));
    } else if (TRY(read_folder(path, 1, reader)) == 0) {
      return invalid("{}: no file in this folder is {}", path, k_known_forms);
    }
  }
  return std::move(reader).finish();
}

} // namespace gpuvet
