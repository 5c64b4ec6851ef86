#include "input/active/benchmark_text.hpp"

#include "input/paste/prefixes.hpp"
#include "nvidia/cuda_abi.hpp"
#include "pci/config_space.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

namespace gpuvet::active {
namespace {

constexpr std::string_view k_fabric_not_ready = "system not yet initialized";

struct BenchmarkReader {
  std::array<std::string_view, 10> signs; // A text with none of these is not split into lines.
  void (*read)(const std::vector<std::string_view>&, Results&);
};

constexpr BenchmarkReader k_benchmark_readers[] = {
    {{"P2P=", "pciBusID:"}, read_p2p_sample},
    {{"busbw", "nThread", "Out of bounds values", "Test NCCL failure", "Test CUDA failure", "float     sum",
      "float    none", "half     sum", "float16     sum", "float sum "},
     read_nccl_tests},
    {{"Peer access from ", "Verification error @", "MemcpyPeer / ", "taking source data from",
      "Peer to Peer access is not"},
     read_simple_p2p},
    {{"nvbandwidth", "GPU(column)", "Invalid value when checking the pattern", "h_errorFlag"},
     read_nvbandwidth},
    {{"| Diagnostic ", "| Fail", "| Pass", "| Warning", "\"test_categories\""}, read_dcgm_diagnostic},
    {{"gpuId "}, read_dcgm_links},
    {{"PINNED Memory Transfers"}, read_bandwidth_test},
    {{"BW average["}, read_perftest},
};

// "[1,0]<stdout>:", "[pod/job-0/main]", "2025-01-15T12:00:00.1Z", "3:" and "gpu-node-07:".
bool is_launcher_prefix(std::string_view word) {
  const bool is_time = word.size() >= 20 && is_digit(word[0]) && word[4] == '-' && word[10] == 'T';
  // The tools' own labels, such as "rate:" and "Device:", hold no digit.
  const auto name = Scanner(word).take_while(is_name_character);
  const bool is_rank_or_host = word.substr(name.size()) == ":" && std::ranges::any_of(name, is_digit);
  return is_time || is_rank_or_host || (word.starts_with("[pod/") && word.ends_with(']'));
}

// A failed job can name its cause with no benchmark around it. All ranks print it, so the last one is taken.
void read_fabric_error(const std::vector<std::string_view>& lines, Results& results) {
  for (const std::string_view sign : {k_fabric_manager_mismatch, k_fabric_not_ready}) {
    const auto line =
        std::find_if(lines.rbegin(), lines.rend(), [&](auto text) { return contains_any(text, {sign}); });
    if (line != lines.rend()) {
      results.stops.push_back(
          {.message = std::string(*line), .code = static_cast<int>(cuda::Status::system_not_ready)});
      return;
    }
  }
}

void read_nccl_error(const std::vector<std::string_view>& lines, Results& results) {
  NcclRun run{.collective = "collective"};
  for (const auto line : lines) {
    read_nccl_log_line(line, run);
  }
  const auto telling = std::ranges::find_if(
      run.warnings, [](const std::string& warning) { return nccl_fault_in(warning).has_value(); });
  if (telling != run.warnings.end()) {
    results.stops.push_back({.stage = TestStage::nccl,
                             .step = fmt::format("{} {}", run.collective, in_words(run.variant)),
                             .message = *telling});
    results.nccl.push_back(std::move(run));
  }
}

constexpr std::string_view k_job_error_signs[] = {k_fabric_not_ready, k_fabric_manager_mismatch,
                                                  "NCCL WARN "};

// Every input comes this way, so all signs are sought in one pass, by their first four letters.
std::set<std::string_view> signs_in(std::string_view text) {
  std::vector<std::string_view> signs(std::begin(k_job_error_signs), std::end(k_job_error_signs));
  for (const BenchmarkReader& reader : k_benchmark_readers) {
    std::ranges::remove_copy(reader.signs, std::back_inserter(signs), std::string_view());
  }
  const auto hash_at = [](std::string_view letters, std::size_t at) {
    std::uint32_t four = 0;
    std::memcpy(&four, &letters[at], sizeof four);
    return four * 0x9e3779b1U >> 19U;
  };
  std::array<bool, 1U << 13U> starts_a_sign{};
  for (const auto sign : signs) {
    starts_a_sign[hash_at(sign, 0)] = true;
  }
  std::set<std::string_view> found;
  for (bool in_listing = false; !text.empty();) {
    text.remove_prefix(pci::extended_rows(text).size());
    const auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (in_listing && (line.starts_with('\t') || is_hex_row(line))) {
      continue;
    }
    Scanner title(line);
    in_listing = pci::scan_address(title) && title.skip(" ");
    for (std::size_t at = 0; at + 4 <= line.size(); ++at) {
      if (starts_a_sign[hash_at(line, at)]) [[unlikely]] {
        std::ranges::copy_if(
            signs, std::inserter(found, found.end()),
            [rest = line.substr(at)](std::string_view sign) { return rest.starts_with(sign); });
      }
    }
  }
  return found;
}

} // namespace

std::string_view without_launcher_prefix(std::string_view line) {
  line = after(line, "<stdout>:").value_or(after(line, "<stderr>:").value_or(line));
  while (true) {
    line = trim(line.substr(std::min(line.find_first_not_of("> \t"), line.size())));
    Scanner scanner(line);
    const auto word = scanner.word();
    // Docker Compose puts "service-1  | " in front.
    const bool is_service = word.size() > 2 && is_digit(word.back()) && contains_any(word, {"-", "_"}) &&
                            Scanner(scanner).word() == "|" && !scanner.word().empty();
    // nccl-tests itself names the host that failed, which is worth quoting.
    const bool is_failing_host =
        scanner.rest().starts_with(" Test NCCL ") || scanner.rest().starts_with(" Test CUDA ");
    if (is_failing_host || (!is_service && !is_launcher_prefix(word))) {
      return line;
    }
    line = scanner.rest();
  }
}

std::optional<double> parse_figure(std::string_view word) {
  constexpr double largest = 1e15;
  double value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  const bool whole = error == std::errc() && end == word.data() + word.size();
  return whole && value >= 0 && value < largest ? std::optional(value) : std::nullopt;
}

std::optional<Results> read_benchmarks(std::string_view text) {
  const auto signs = signs_in(text);
  const auto is_there = [&](std::string_view sign) { return signs.contains(sign); };
  // A bug report quotes the logs of earlier boots, whose errors are history.
  const bool has_errors =
      std::ranges::any_of(k_job_error_signs, is_there) && !contains(text, "Start of NVIDIA bug report");
  std::vector<std::string_view> lines;
  const auto split_once = [&] {
    if (lines.empty()) {
      lines = split_lines(text);
      std::ranges::transform(lines, lines.begin(), without_launcher_prefix);
    }
  };
  Results results{.pasted = true};
  for (const BenchmarkReader& reader : k_benchmark_readers) {
    if (std::ranges::any_of(reader.signs, is_there)) {
      split_once();
      reader.read(lines, results);
    }
  }
  if (has_errors) {
    split_once();
    read_fabric_error(lines, results);
  }
  if (has_errors && results.nccl.empty()) {
    read_nccl_error(lines, results);
  }
  if (results.gpus.empty() && results.nccl.empty() && results.tools.empty() && results.stops.empty()) {
    return std::nullopt;
  }
  return results;
}

} // namespace gpuvet::active
