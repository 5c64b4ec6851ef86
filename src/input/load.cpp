#include "input/load.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "evidence/paths.hpp"
#include "input/device_limits.hpp"
#include "input/driver/gpu_facts.hpp"
#include "input/large_text.hpp"
#include "input/messages/wrapped_lines.hpp"
#include "input/packed/sosreport.hpp"
#include "input/packed/unpack.hpp"
#include "input/paste/paste_reader.hpp"

#include <cerrno>
#include <deque>

#include <sys/stat.h>

namespace gpuvet {
namespace {

constexpr std::string_view k_known_forms = "a bundle, lspci or nvidia-smi output, a kernel log, "
                                           "nvidia-bug-report.log, a sosreport or the results of a GPU test";

Result<> check_bundle_limits(const Bundle& bundle) {
  for (const auto& [path, reading] : bundle.evidence.entries()) {
    if (reading) {
      TRY(check_line_limits(*reading).within(path));
    }
  }
  return check_function_count(bundle.evidence.list(paths::k_pci_devices).size());
}

// What lies below `folder`, within one limit for it all. Of a sosreport, whose top is `report`, only what is
// needed.
Result<> read_folder(const std::string& folder, int depth, std::string_view report, std::size_t& room,
                     Collection& content) {
  if (depth > limits::k_folder_depth) {
    return invalid("{}: nested deeper than the limit of {} folders", folder, limits::k_folder_depth);
  }
  if (report.empty() && is_folder(fmt::format("{}/{}", folder, k_sos_commands))) {
    report = folder;
  }
  for (const auto& name : TRY(list_folder(folder))) {
    const auto path = fmt::format("{}/{}", folder, name);
    struct stat status{};
    if (::lstat(path.c_str(), &status) != 0 || name == ".git") {
      continue;
    }
    if (!report.empty() &&
        !is_read_from_sosreport(path.substr(report.size() + 1) + (S_ISDIR(status.st_mode) ? "/" : ""))) {
      continue;
    }
    if (S_ISDIR(status.st_mode)) {
      TRY(read_folder(path, depth + 1, report, room, content));
    } else if (S_ISLNK(status.st_mode)) {
      content.links.push_back(path);
    } else if (S_ISREG(status.st_mode)) {
      if (std::cmp_greater(status.st_size, room)) {
        return invalid("{}: the files in its folder pass the limit of {}; name the ones to read", path,
                       format_size(limits::k_input_size));
      }
      room -= (content.files[path] = TRY(read_file(path, room))).size();
    }
  }
  return {};
}

// Takes the inputs of one machine: one bundle, or any number of texts.
class InputReader {
public:
  Result<> read_path(const std::string& path) {
    const std::string name = input_name(path);
    if (path != "-" && is_folder(path)) {
      Collection content;
      TRY(read_folder(path, 1, {}, m_stored_room, content));
      return TRY(read_collection(name, std::move(content), 0).within(name))
                 ? Result<>()
                 : invalid("{}: no file in it is {}", name, k_known_forms);
    }
    auto file = TRY(read_input_file(path));
    TRY(take_room(m_stored_room, file.size).within(name));
    return file.is_folded ? expect_known(name, read_folded(name, std::move(file.content), false, true))
                          : read_named(name, std::move(file.content.text));
  }

  Result<> read_named(const std::string& name, std::string bytes) {
    return expect_known(name, read_bytes(name, std::move(bytes), true, 0));
  }

  Result<Snapshot> finish() && {
    if (m_bundles.size() > 1 || (!m_bundles.empty() && m_has_text)) {
      return invalid(
          "a bundle is a whole machine, and cannot be joined with other input; `gpuvet diff` compares two");
    }
    Node node = TRY(std::move(m_texts).finish(m_bundles.empty() ? nullptr : &m_bundles.front()));
    return Snapshot{std::move(node), m_bundles.empty() ? Evidence() : std::move(m_bundles.front().evidence)};
  }

private:
  static Result<> expect_known(const std::string& name, Result<bool> used) {
    return TRY(std::move(used).within(name)) ? Result<>()
                                             : invalid("{}: not recognised as {}", name, k_known_forms);
  }

  static Result<> take_room(std::size_t& room, std::size_t size) {
    if (size > room) {
      return invalid("the inputs together pass the limit of {}", format_size(limits::k_input_size));
    }
    room -= size;
    return {};
  }

  static Result<> count_layer(int& layers) {
    return ++layers > limits::k_packing_layers
               ? invalid("packed more often than the limit of {} times", limits::k_packing_layers)
               : Result<>();
  }

  // A download can pack a file again.
  Result<InputFile> unpack(std::string bytes, int& layers) {
    InputFile file{{std::move(bytes)}};
    while (!file.is_folded && is_compressed(file.content.text)) {
      TRY(count_layer(layers));
      const bool was_cut = file.is_cut;
      file = TRY(unpack_input(file.content.text));
      file.is_cut = file.is_cut || was_cut;
      TRY(take_room(m_unpacked_room, file.size));
    }
    return file;
  }

  // What cannot be unpacked among other files is named, and the rest is read. A limit ends it all.
  Result<bool> go_on_without(const std::string& name, const Error& error, bool was_named) {
    if (was_named || error.kind == Error::Kind::invalid) {
      return Failure(error);
    }
    m_texts.add_gap({name, {Error::Kind::absent, error.message}});
    return false;
  }

  Result<Collection> open_archive(const std::string& bytes) {
    Collection content;
    if (is_zip(bytes)) {
      content = TRY(read_zip(bytes, limits::k_input_size));
      for (const auto& [path, file] : content.files) {
        TRY(take_room(m_unpacked_room, path.size() + file.size()));
      }
    } else {
      content.files = TRY(read_tar(bytes, &content.links).within("damaged archive"));
    }
    if (!content.links.empty() && holds_bundle(content.files)) {
      return invalid("damaged bundle: {} is a link or a device, and only plain files are read",
                     content.links.front());
    }
    return content;
  }

  Result<bool> read_sosreport(const std::string& folder, Collection& content, int layers) {
    if (std::exchange(m_has_sosreport, true)) {
      return invalid("this is a second sosreport; name one, or give them all to `gpuvet fleet`");
    }
    Archive needed;
    for (auto& [path, bytes] : content.files) {
      if (path.starts_with(folder) && is_read_from_sosreport(path.substr(folder.size()))) {
        needed[path.substr(folder.size())] = std::move(bytes);
      }
    }
    std::erase_if(content.files, [&](const auto& file) { return file.first.starts_with(folder); });
    std::erase_if(content.links, [&](const std::string& link) { return link.starts_with(folder); });
    const auto unpack_log = [&](const std::string& path, std::string bytes) -> Result<std::string> {
      int own_layers = layers;
      auto log = unpack(std::move(bytes), own_layers);
      if (!log) {
        TRY(go_on_without(folder + path, log.error(), false).within(path));
      }
      return log ? std::move(log->content.text) : "";
    };
    Sosreport report = TRY(open_sosreport(std::move(needed), unpack_log));
    m_texts.begin_one_machine(report.host);
    bool used = false;
    for (auto& [path, text] : report.pastes) {
      used = TRY(read_text(folder + path, {std::move(text)}, false).within(path)) || used;
    }
    for (auto& [path, text] : report.machine_files) {
      TRY(check_line_limits(text).within(path));
      m_texts.add_file(path, std::move(text));
    }
    m_texts.end_one_machine();
    return used;
  }

  // A folder or an archive may hold other things too. False when nothing in it is usable.
  Result<bool> read_collection(const std::string& name, Collection content, int layers) {
    const auto reports = sosreport_folders(content.files);
    if (reports.empty() && holds_bundle(content.files)) {
      m_bundles.push_back(TRY(open_bundle(content.files)));
      TRY(check_bundle_limits(m_bundles.back()));
      return true;
    }
    const auto inner = [&](const std::string& path) {
      return path.starts_with(name + '/') ? path.substr(name.size() + 1) : path;
    };
    bool used = false;
    for (const auto& folder : reports) {
      used = TRY(read_sosreport(folder, content, layers)) || used;
    }
    for (auto& [path, bytes] : content.files) {
      if (!base_name(path).starts_with('.')) {
        used = TRY(read_bytes(path, std::move(bytes), false, layers).within(inner(path))) || used;
      }
    }
    for (const auto& link : content.links) {
      if (used && !base_name(link).starts_with('.')) {
        m_texts.add_gap({link, {Error::Kind::absent, "a link in a folder is not followed; name it"}});
      }
    }
    return used;
  }

  // `layers` counts the packings around the bytes.
  Result<bool> read_bytes(const std::string& name, std::string bytes, bool was_named, int layers) {
    const bool was_compressed = is_compressed(bytes);
    auto file = unpack(std::move(bytes), layers);
    if (!file) {
      return go_on_without(name, file.error(), was_named);
    }
    if (file->is_folded) {
      return read_folded(name, std::move(file->content), file->is_cut, was_named);
    }
    std::string& unpacked = file->content.text;
    const bool is_archive = is_tar(unpacked) || is_zip(unpacked);
    if (file->is_cut && (unpacked.size() < 512 || is_archive)) {
      return invalid("damaged: the gzip data stops early");
    }
    if (!is_archive) {
      return read_text(name, {std::move(unpacked), file->is_cut}, was_named);
    }
    if (!was_compressed || is_zip(unpacked)) {
      TRY(count_layer(layers));
    }
    auto content = open_archive(std::exchange(unpacked, {}));
    if (!content) {
      return go_on_without(name, content.error(), was_named);
    }
    const bool used = TRY(read_collection(name, std::move(*content), layers));
    return used || !was_named ? Result<bool>(used) : invalid("no file in it is {}", k_known_forms);
  }

  Result<bool> read_text(const std::string& name, Unpacked file, bool was_named) {
    auto text = clean_text(std::move(file.bytes));
    if (!text) {
      if (text.error().code == EILSEQ) {
        m_texts.add_gap({name, {Error::Kind::absent, text.error().message}});
      }
      return was_named ? Result<bool>(Failure(text.error())) : false;
    }
    return read_folded(name, folded_if_large(messages::with_log_lines_rejoined(std::move(*text))), file.cut,
                       was_named);
  }

  Result<bool> read_folded(const std::string& name, FoldedText folded, bool is_cut, bool was_named) {
    const auto found =
        TRY(m_texts.read(name, m_contents.emplace_back(std::move(folded.text)), was_named, folded.numbers));
    if (found == PasteReader::Found::machine && is_cut) {
      m_texts.add_gap({"the end of " + name, {Error::Kind::absent, "the gzip data stops early"}});
    }
    if (found == PasteReader::Found::nothing && was_named && trim(m_contents.back()).starts_with('{')) {
      TRY(parse_json(m_contents.back())); // Its error says more than "not recognised".
    }
    m_has_text = m_has_text || found == PasteReader::Found::machine;
    return found != PasteReader::Found::nothing;
  }

  std::deque<std::string> m_contents; // The readers point into these.
  PasteReader m_texts;
  std::vector<Bundle> m_bundles;
  std::size_t m_stored_room = limits::k_input_size;
  std::size_t m_unpacked_room = limits::k_input_size;
  bool m_has_text = false;
  bool m_has_sosreport = false;
};

} // namespace

Snapshot load_machine(const Root& root, const CollectOptions& options) {
  return decode_live(collect(root, options, nvml_queries()), root);
}

Result<Snapshot> load_files(const std::vector<std::string>& paths) {
  InputReader reader;
  for (const auto& path : paths) {
    TRY(reader.read_path(path));
  }
  return std::move(reader).finish();
}

Result<Node> load_bytes(const std::string& name, std::string bytes) {
  InputReader reader;
  TRY(reader.read_named(name, std::move(bytes)));
  return TRY(std::move(reader).finish()).node;
}

} // namespace gpuvet
