#include "targets.hpp"

#include "base/sha256.hpp"
#include "base/tar.hpp"
#include "change/engine/journal.hpp"
#include "change/plan/undo_plan.hpp"
#include "compare/diff.hpp"
#include "evidence/collect_journal.hpp"
#include "evidence/paths.hpp"
#include "gates/catalogue.hpp"
#include "gates/check.hpp"
#include "input/decode.hpp"
#include "input/load.hpp"
#include "input/log/log_folder.hpp"
#include "input/packed/unpack.hpp"
#include "measure/llm/chat.hpp"
#include "pci/config_decoder.hpp"
#include "support.hpp"

#include <array>
#include <cstdlib>
#include <numeric>

namespace gpuvet::fuzz {
namespace {

void judge(const Node& node) {
  const Verdict verdict = check_node(node);
  for (const Finding& finding : verdict.findings()) {
    require(find_topic(finding.id) && !finding.summary.empty(), "a finding has a topic and a summary");
  }
  require(diff_nodes(node, node).differences.empty(), "a machine does not differ from itself");
}

bool run_input(std::string_view bytes) {
  const auto node = load_bytes("input", std::string(bytes));
  if (node) {
    judge(*node);
  } else {
    // Damaged packing has a kind of its own, since the rest of a folder is still read.
    const bool is_packed = is_compressed(bytes) || is_zip(bytes) || is_tar(bytes);
    require(node.is(Error::Kind::invalid) || (is_packed && node.is(Error::Kind::failed)),
            "bad input is reported as such");
  }
  return node.has_value();
}

// The collector keeps only the dwords that the decoder asks for, and a bundle keeps those as hex rows.
bool run_config_space(std::string_view bytes) {
  pci::ConfigSpace live([&](std::size_t offset, std::size_t length) {
    return std::string(bytes.substr(std::min(offset, bytes.size()), length));
  });
  pci::Function first;
  pci::decode_config(live, first);

  auto stored = pci::ConfigSpace::from_rows(live.rows());
  pci::Function second;
  pci::decode_config(stored, second);
  require(stored.rows() == live.rows() && first.bars == second.bars && first.link == second.link &&
              first.resizable == second.resizable && first.sight == second.sight,
          "stored registers decode as the live ones did");
  return first.vendor.has_value();
}

// A live machine's records reach the decoder with none of the cleaning that pasted text gets.
bool run_kernel_log(std::string_view bytes) {
  Evidence evidence;
  evidence.put(std::string(paths::k_kernel_log), std::string(bytes));
  evidence.put(paths::k_journal_earlier_boots, std::string(bytes));
  judge(decode_evidence(evidence, Source::live));
  LogFolder folder; // By itself it takes only texts that are larger than a fuzzer's.
  folder.add(bytes);
  run_input(std::move(folder).finish().text);
  return run_input(bytes);
}

// Checksums would turn nearly every mutation away at the door, so both kinds are made right again.
std::string with_header_checksums(std::string archive) {
  constexpr std::size_t block = 512;
  constexpr std::size_t checksum_offset = 148;
  for (std::size_t at = 0; at + block <= archive.size(); at += block) {
    if (const auto header = std::string_view(archive).substr(at, block); is_tar(header)) {
      std::fill_n(&archive[at + checksum_offset], 8, ' ');
      const int sum = std::accumulate(header.begin(), header.end(), 0,
                                      [](int total, unsigned char byte) { return total + byte; });
      fmt::format_to(&archive[at + checksum_offset], "{:06o}", sum);
    }
  }
  return archive;
}

bool run_tar(std::string_view bytes) {
  auto files = read_tar(with_header_checksums(std::string(bytes)));
  if (!files) {
    return false;
  }
  std::string checksums;
  for (const auto& [name, content] : *files) {
    checksums += fmt::format("{}  {}\n", sha256(content), name);
  }
  files->emplace("SHA256SUMS", checksums);
  return run_input(write_tar(*files, 0));
}

probe::Reply reply_in_pieces(std::string_view bytes, std::size_t piece) {
  probe::ChatStream stream(64);
  for (std::size_t at = 0; at < bytes.size() && stream.feed(bytes.substr(at, piece), 1); at += piece) {
  }
  return std::move(stream).finish(std::nullopt, 2);
}

bool run_event_stream(std::string_view bytes) {
  const auto whole = reply_in_pieces(bytes, bytes.size());
  const auto cut_up = reply_in_pieces(bytes, 1 + bytes.size() % 7);
  require(whole.text == cut_up.text && whole.tokens == cut_up.tokens &&
              whole.fault.has_value() == cut_up.fault.has_value(),
          "a reply does not depend on how the network cut it up");
  return !whole.fault;
}

bool run_journal(std::string_view bytes) {
  const auto record = change::parse_record(bytes);
  if (!record) {
    return false;
  }
  const auto saved = to_text(change::record_json(*record));
  const auto again = change::parse_record(saved);
  require(again && to_text(change::record_json(*again)) == saved, "a saved record reads back as it was");
  std::ignore = change::saved_values(*record);
  std::ignore = change::lasting_steps(record->steps);
  return true;
}

// One reader takes every kind of pasted text, so those targets differ in their seeds.
constexpr std::array k_targets{
    Target{"config-space", run_config_space}, Target{"lspci", run_input},
    Target{"kernel-log", run_kernel_log},     Target{"nvidia-smi", run_input},
    Target{"bug-report", run_input},          Target{"tar", run_tar},
    Target{"event-stream", run_event_stream}, Target{"journal", run_journal},
    Target{"other-tools", run_input},         Target{"host-files", run_host_file},
    Target{"documents", run_document},
};

const Target& chosen_target() {
  const char* name = std::getenv("GPUVET_FUZZ_TARGET");
  const auto* found = std::ranges::find(k_targets, name == nullptr ? "" : name, &Target::name);
  require(found != k_targets.end(), "GPUVET_FUZZ_TARGET names a target");
  return *found;
}

} // namespace

std::span<const Target> targets() {
  return k_targets;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Target& target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}

} // namespace gpuvet::fuzz
