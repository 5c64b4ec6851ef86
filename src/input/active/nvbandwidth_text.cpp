// The output of nvbandwidth, as text and as JSON. It checks each copy's data, and stops at the first wrong
// one. Only its command line shows whether that check was turned off.

#include "input/active/tool_text.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

constexpr std::size_t k_most_nvbandwidth_rates = 65'536;

// Its parser takes a long option by any prefix, and switches in one word, as in "-vs".
bool is_skip_option(std::string_view word) {
  if (word.starts_with("--s")) {
    return std::string_view("--skipVerification").starts_with(word);
  }
  const auto other = word.find_first_not_of("vdmj", 1);
  return word.starts_with('-') && other != std::string_view::npos && word[other] == 's';
}

bool skips_verification(const std::vector<std::string_view>& lines) {
  bool in_command = false;
  for (const auto line : lines) {
    if (!in_command && !contains(line, "nvbandwidth")) {
      continue;
    }
    std::string_view previous;
    for (const auto word : split_words(line)) {
      // A prompt may name the folder nvbandwidth too, but no option follows that.
      in_command =
          in_command || (base_name(previous) == "nvbandwidth" && (word.starts_with('-') || word == "\\"));
      if (in_command && is_skip_option(word)) {
        return true;
      }
      in_command = in_command && !contains_any(word, {"|", ";", "&&"});
      previous = word;
    }
    in_command = in_command && line.ends_with('\\');
  }
  return false;
}

class NvbandwidthReader {
public:
  NvbandwidthReader(Results& results, bool skips) : m_results(results), m_skips(skips) {}

  void read(std::string_view line) {
    Scanner scanner(line);
    if (line.starts_with("nvbandwidth Version")) {
      finish();
      m_started = true;
      m_is_old = line.ends_with(" v0.1") || line.ends_with(" v0.2");
    } else if (contains(line, "GPU(column)") && !line.starts_with('"') && !line.starts_with('{')) {
      m_started = m_pending = true;
      m_title = line;
    } else if (m_started && scanner.skip("Device ")) {
      read_device(scanner.rest());
    } else if (scanner.skip("Running ") && contains(line, "_") && line.ends_with('.') &&
               !contains(scanner.rest(), " ")) {
      m_test = before(scanner.rest(), ".");
      m_pending = true;
    } else if (m_started && scanner.skip("SUM ")) {
      end_test(std::string(scanner.word()));
    } else if (!m_title.empty() && !line.empty() && is_digit(line.front())) {
      read_text_row(split_words(line));
    } else if (contains_any(line, {"Invalid value when checking the pattern", "h_errorFlag == 0"}) ||
               (m_started && contains(line, " in expression "))) {
      read_error(line);
    }
  }

  void read_json(const PastedJson& json) {
    const Json& report = member_of(json.value, "nvbandwidth");
    for (const Json& device : member_of(report, "GPU Device list")) {
      read_device(words_of(device));
    }
    for (const Json& test : member_of(report, "testcases")) {
      name_rates(); // of a test that did not pass
      m_test = words_of(member_of(test, "name"));
      const auto status = words_of(member_of(test, "status"));
      m_title = words_of(member_of(test, "bandwidth_description"));
      int row = 0;
      for (const Json& cells : member_of(test, "bandwidth_matrix")) {
        int column = 0;
        for (const Json& cell : cells) {
          take_cell(row, column++, words_of(cell));
        }
        ++row;
      }
      if (status == "Passed") {
        end_test(m_test);
      } else if (to_lower(status) == "error") {
        read_error(words_of(member_of(test, "error")));
      }
      m_pending = m_pending || status == "Running";
    }
    if (const auto error = words_of(member_of(report, "error")); !error.empty()) {
      read_error(error);
    }
    m_started = true;
    m_pending = m_pending || json.cut;
  }

  void finish() {
    if (m_started && m_run.problems.empty() && (m_pending || m_run.passed.empty())) {
      note_cut("nvbandwidth", "it stops before the end of a test, as a run that hung would", m_results);
    }
    if (m_run.problems.empty() && !m_run.passed.empty()) {
      note_unchecked();
    }
    name_rates();
    add_run(std::exchange(m_run, {.tool = Tool::nvbandwidth}), m_results);
    m_named = 0;
    m_started = m_pending = false;
  }

private:
  void note_unchecked() {
    if (m_skips) {
      add_problem(m_run,
                  {.fault = ToolFault::unchecked, .message = "its command line has -s (--skipVerification)"});
    } else if (m_is_old) {
      add_problem(m_run, {.fault = ToolFault::unchecked, .message = "the check came with version 0.4"});
    } else if (std::ranges::all_of(m_run.passed,
                                   [](const auto& test) { return contains(test, "latency"); })) {
      add_problem(m_run, {.fault = ToolFault::unchecked, .message = "it ran only tests of latency"});
    }
  }

  // "0: NVIDIA H100 (00000000:18:00)"
  void read_device(std::string_view text) {
    if (const auto index = gpu_index_after(text, ""); index && std::cmp_equal(*index, m_run.models.size())) {
      m_run.models.push_back(tool_quote(before(after(text, ":").value_or(""), " (")));
    }
  }

  // The heading has whole numbers, and each figure has two decimals.
  void read_text_row(const std::vector<std::string_view>& words) {
    const auto row = gpu_index_after(words.front(), "");
    for (std::size_t i = 1; row && i < words.size() && i <= k_most_tool_gpus; ++i) {
      if (after(words[i], ".").value_or("").size() == 2) {
        take_cell(*row, static_cast<int>(i) - 1, words[i]);
      }
    }
  }

  // Only copies one way between two ends can be compared with each other.
  void take_cell(int row, int column, std::string_view word) {
    const auto figure = parse_figure(word);
    const bool outwards = contains(m_title, "(row) -> ");
    if (!figure || !contains(m_title, "GB/s") || (!outwards && !contains(m_title, "(row) <- ")) ||
        std::max(row, column) >= k_most_tool_gpus || m_run.rates.size() == k_most_nvbandwidth_rates) {
      return;
    }
    if (!contains(m_title, "CPU(row)")) {
      m_run.rates.push_back({.from = row, .to = column, .rate = *figure * 1e9});
    } else if (row == 0) {
      ToolRate& rate = m_run.rates.emplace_back(ToolRate{.rate = *figure * 1e9});
      (outwards ? rate.to : rate.from) = column;
    }
  }

  // A fragment names its test only below the matrix. Tests of many GPUs at once share links, and are dropped.
  void name_rates() {
    if (contains(m_test, "all_") || m_test.starts_with("multinode")) {
      m_run.rates.resize(m_named);
    }
    for (; m_named < m_run.rates.size(); ++m_named) {
      m_run.rates[m_named].test = tool_quote(m_test.empty() ? m_title : m_test);
    }
    m_title.clear();
    m_test.clear();
  }

  void end_test(std::string name) {
    m_test = std::move(name);
    add_passed(m_run, m_test);
    name_rates();
    m_pending = false;
  }

  void read_error(std::string_view message) {
    m_started = true;
    ToolFault fault = contains(message, " in expression ") ? ToolFault::cuda : ToolFault::other;
    if (contains_any(message, {"checking the pattern", "h_errorFlag == 0"})) {
      fault = contains(m_test, "host") ? ToolFault::host_data : ToolFault::peer_data;
    }
    add_problem(m_run, {.fault = fault,
                        .test = m_test,
                        .message = std::string(fault == ToolFault::other
                                                   ? message
                                                   : before(before(message, " in void "), " in virtual "))});
  }

  Results& m_results;
  bool m_skips;
  ToolRun m_run{.tool = Tool::nvbandwidth};
  std::string m_test;
  std::string m_title;
  std::size_t m_named = 0; // the rates that have their test's name
  bool m_is_old = false;
  bool m_started = false;
  bool m_pending = false; // A test has begun, and not ended.
};

} // namespace

void read_nvbandwidth(const std::vector<std::string_view>& lines, Results& results) {
  NvbandwidthReader reader(results, skips_verification(lines));
  const PastedJson json = json_with_member(lines, "nvbandwidth");
  if (!json.value.is_null()) {
    reader.read_json(json);
    reader.finish();
  }
  for (const auto line : lines) {
    if (json.value.is_null() || !(line.starts_with('"') || line.starts_with('{'))) {
      reader.read(line);
    }
  }
  reader.finish();
}

} // namespace gpuvet::active
