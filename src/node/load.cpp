#include "node/load.hpp"

#include "base/files.hpp"
#include "base/gzip.hpp"
#include "node/active/input.hpp"
#include "node/active/stored.hpp"
#include "node/bundled.hpp"
#include "node/decode.hpp"
#include "node/paste/clean_text.hpp"
#include "node/paste/paste_reader.hpp"

#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr std::size_t k_largest_input = 512 * k_mib;
constexpr int k_deepest_folder = 16;
constexpr std::string_view k_known_forms =
    "a bundle, lspci or nvidia-smi output, a kernel log, nvidia-bug-report.log or the results of a GPU test";

// The plain files below `folder`, within one limit for them all. Links are not followed.
Result<> read_folder(const std::string& folder, int depth, std::size_t& room, Archive& files) {
  for (const auto& name : TRY(list_folder(folder))) {
    const auto path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || name == ".git") {
      continue;
    }
    if (S_ISDIR(status.st_mode) && depth < k_deepest_folder) {
      TRY(read_folder(path, depth + 1, room, files));
    } else if (S_ISREG(status.st_mode)) {
      if (std::cmp_greater(status.st_size, room)) {
        return invalid("{}: the files in its folder pass the limit of {}; name the ones to read", path,
                       format_size(k_largest_input));
      }
      room -= (files[path] = TRY(read_file(path, room))).size();
    }
  }
  return {};
}

// Takes the inputs of one machine: one bundle, or any number of texts.
class InputReader {
public:
  Result<> read_path(const std::string& path) {
    const std::string name = path == "-" ? "stdin" : path;
    if (path != "-" && is_folder(path)) {
      Archive files;
      std::size_t room = k_largest_input;
      TRY(read_folder(path, 1, room, files));
      return read_collection(name, files).within(name);
    }
    if (!TRY(read_bytes(name, TRY(read_file(path, k_largest_input)), true).within(name))) {
      return invalid("{}: not recognised as {}", name, k_known_forms);
    }
    return {};
  }

  Result<Node> finish() && {
    if (m_bundles.size() > 1 || (!m_bundles.empty() && m_has_text)) {
      return invalid(
          "a bundle is a whole machine, and cannot be joined with other input; `gpuvet diff` compares two");
    }
    for (const Bundle& bundle : m_bundles) {
      TRY(m_results.read_attachments(bundle.attachments));
    }
    Node node = m_bundles.empty() ? std::move(m_texts).finish() : decode_bundle(std::move(m_bundles.front()));
    node.firmware_settings.merge(m_settings.firmware_settings);
    TRY(std::move(m_results).add_to(node));
    return node;
  }

private:
  // A folder or an archive may hold other things too, so it is an error only when nothing in it is usable.
  Result<> read_collection(const std::string& name, Archive& files) {
    if (holds_bundle(files)) {
      m_bundles.push_back(TRY(open_bundle(files)));
      return {};
    }
    bool used = false;
    for (auto& [path, bytes] : files) {
      if (!base_name(path).starts_with('.')) {
        used = TRY(read_bytes(path, std::move(bytes), false)
                       .within(path.starts_with(name) ? path.substr(name.size() + 1) : path)) ||
               used;
      }
    }
    return used ? Result<>() : invalid("no file in it is {}", k_known_forms);
  }

  Result<bool> read_bytes(const std::string& name, std::string bytes, bool was_named) {
    bool cut = false;
    if (is_gzip(bytes)) {
      auto unpacked = TRY(gunzip(bytes, k_largest_input));
      cut = unpacked.cut;
      bytes = std::move(unpacked.bytes);
    }
    if (cut && (bytes.size() < 512 || is_tar(bytes))) {
      return invalid("damaged: the gzip data stops early");
    }
    if (is_tar(bytes)) {
      auto files = TRY(read_tar(std::exchange(bytes, {})).within("damaged archive"));
      if (!was_named && !holds_bundle(files)) {
        return false;
      }
      TRY(read_collection(name, files));
      return true;
    }
    auto text = clean_text(std::move(bytes));
    if (!text) {
      return was_named ? Result<bool>(Failure(text.error())) : false;
    }
    if (text->starts_with('{') && read_redfish_settings(*text, m_settings)) {
      return true;
    }
    const bool has_results = TRY(m_results.read(*text));
    if (has_results && active::is_stored(*text)) {
      return true;
    }
    const bool recognised = TRY(m_texts.read(name, std::move(*text)));
    if (recognised && cut) {
      m_texts.add_gap({"the end of " + name, {Error::Kind::absent, "the gzip data stops early"}});
    }
    m_has_text = m_has_text || recognised;
    return recognised || has_results;
  }

  PasteReader m_texts;
  active::ResultsReader m_results;
  std::vector<Bundle> m_bundles;
  Node m_settings;
  bool m_has_text = false;
};

} // namespace

Result<Node> load_machine(const Root& root, const CollectOptions& options) {
  Node node = decode_evidence(collect(root, options), Source::live);
  node.simulated = root.simulated();
  return node;
}

Result<Node> load_files(const std::vector<std::string>& paths) {
  InputReader reader;
  for (const auto& path : paths) {
    TRY(reader.read_path(path));
  }
  return std::move(reader).finish();
}

} // namespace gpuvet
