// The output of NVIDIA's nccl-tests, old and new, with NCCL's own log mixed in.

#include "input/active/benchmark_text.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

using Words = std::vector<std::string_view>;

struct Section {
  NcclRun run{.collective = "collective"};
  Words columns;
  RatesBySize bus_rates;
  bool started = false;
  bool checked = false;
  bool wrong = false;
  bool ended = false;
  std::string failure;
};

// From the command line, or from NCCL's log of its settings.
bool sets(std::string_view line, std::string_view name, std::string_view value) {
  const auto rest = after(line, name);
  return rest && (rest->starts_with(fmt::format("={}", value)) ||
                  rest->starts_with(fmt::format(" set by environment to {}", value)));
}

// A row is written in three parts, and a launcher may put its "[0]" or "[1,0]<stdout>:" before each.
Words words_without_ranks(std::string_view line) {
  Words words = split_words(line);
  for (std::string_view& word : words) {
    Scanner tag(word.substr(std::min(word.find('['), word.size())));
    if (tag.skip("[") && !tag.take_while([](char c) { return is_digit(c) || c == ','; }).empty() &&
        tag.skip("]") && (tag.done() || tag.skip("<stdout>:"))) {
      word = word.front() == '[' ? tag.rest() : word.substr(0, word.find('['));
    }
  }
  std::erase(words, "");
  return words;
}

// The columns of a row whose heading was not pasted, or an empty list if it is no row.
Words guess_columns(const Words& words) {
  const bool has_type = words.size() >= 11 && words.size() <= 13 && parse_decimal(words[1]) &&
                        contains_any(words[2], {"int", "float", "half", "double", "f8e"});
  // Old versions print a rounding error such as "2e-07" where new ones count wrong values.
  const char* check = has_type && contains(words.back(), "e") ? "error" : "#wrong";
  return has_type ? Words{"size", "time", "algbw", "busbw", check, "time", "algbw", "busbw", check} : Words{};
}

// Collectives differ in whether they fill the columns "redop" and "root", so figures count from "time" on.
void read_result_row(Words words, Section& section) {
  const auto size = parse_decimal(words.front());
  Words columns = section.columns.empty() ? guess_columns(words) : section.columns;
  const auto before_time = std::ranges::find(columns, "time");
  const auto labels = static_cast<std::size_t>(before_time - columns.begin());
  columns.erase(columns.begin(), before_time);
  if (!columns.empty() && columns.back() == "timestamp" && words.size() > 2) { // a date and a time
    columns.pop_back();
    words.resize(words.size() - 2);
  }
  // A row that lost its end would shift a label into the figures.
  if (!size || columns.empty() || words.size() < columns.size() + 3 ||
      (!section.columns.empty() && words.size() > columns.size() + labels)) {
    return;
  }
  words.erase(words.begin(), words.end() - static_cast<std::ptrdiff_t>(columns.size()));
  if (!parse_figure(words.front()) || !contains(words[1], ".") || !contains(words[2], ".")) {
    return;
  }
  section.started = true;
  std::optional<double> algorithm_rate;
  std::optional<double> bus_rate;
  // Backwards, so that the out-of-place figures win.
  for (std::size_t i = words.size(); i-- > 0;) {
    const auto figure = parse_figure(words[i]);
    const auto column = columns[i];
    algorithm_rate = column == "algbw" ? figure : algorithm_rate;
    bus_rate = column == "busbw" ? figure : bus_rate;
    if (column == "busbw" && figure) {
      section.bus_rates[*size] = std::max(section.bus_rates[*size], *figure * 1e9);
    }
    // The old "error" column is a rounding difference, which the footer judges.
    section.checked = section.checked || (figure && (column == "#wrong" || column == "error"));
    section.wrong = section.wrong || (column == "#wrong" && figure > 0.0);
  }
  // The footer's average is over all sizes, and so says little.
  if (algorithm_rate && bus_rate && *size >= section.run.transfer.bytes) {
    section.run.transfer.bytes = *size;
    section.run.transfer.rate = Spread::of({*algorithm_rate * 1e9});
    section.run.bus_rate = *bus_rate * 1e9;
  }
}

void read_comment(std::string_view line, const Words& words, Section& section) {
  constexpr int most_ranks = 1'000'000;
  if (words.size() > 2 && words[1] == "Rank") {
    const int rank = Scanner(words[2]).decimal<int>().value_or(0);
    section.run.ranks = std::max(section.run.ranks, std::clamp(rank, 0, most_ranks) + 1);
  } else if (words.size() > 2 && words[1] == "size" && contains(line, "busbw")) {
    section.columns.assign(words.begin() + 1, words.end());
    section.started = true;
  } else if (const auto verdict = after(line, "Out of bounds values")) {
    section.wrong = section.wrong || contains(*verdict, "FAILED");
    section.started = section.started || section.wrong;
    section.ended = contains_any(*verdict, {"OK", "FAILED"});
  }
}

void close_section(Section section, Results& results) {
  if (!section.started) {
    return;
  }
  NcclRun& run = section.run;
  run.transfer.outcome = section.wrong                      ? Outcome::corrupt
                         : section.checked && section.ended ? Outcome::delivered
                                                            : Outcome::unchecked;
  const std::string step = fmt::format("{} {}", run.collective, in_words(run.variant));
  if (!section.failure.empty() && !section.wrong) {
    results.stops.push_back({.stage = TestStage::nccl, .step = step, .message = section.failure});
  } else if (!section.ended || !run.bus_rate) {
    results.stops.push_back(
        {.stage = TestStage::nccl,
         .reason = Reason::cut,
         .step = "nccl-tests",
         .message = section.ended ? "it has no readable row of results"
                                  : "a run stops before its closing lines, as one that hung would"});
  }
  note_collapse(Tool::nccl_tests, section.bus_rates, results);
  results.nccl.push_back(std::move(run));
}

} // namespace

void read_nccl_tests(const std::vector<std::string_view>& lines, Results& results) {
  Section section;
  for (const auto line : lines) {
    const Words words = words_without_ranks(line);
    const auto program =
        std::ranges::find_if(words, [](std::string_view word) { return word.ends_with("_perf"); });
    const bool is_header = words.size() > 1 && words[0] == "#" && words[1] == "nThread";
    const bool has_results = section.run.bus_rate || !section.failure.empty();
    if (section.ended || (has_results && (is_header || program != words.end()))) {
      close_section(std::exchange(section, {}), results);
    }
    section.started = section.started || is_header;
    if (program != words.end() && !contains(line, "concluded")) {
      section.run.collective = replace_all(before(base_name(*program), "_perf"), "_", "-");
    }
    if (sets(line, "NCCL_P2P_DISABLE", "1") || sets(line, "NCCL_P2P_LEVEL", "LOC")) {
      section.run.variant = Variant::p2p_disabled;
    } else if (sets(line, "NCCL_P2P_LEVEL", "SYS") && section.run.variant == Variant::as_is) {
      section.run.variant = Variant::p2p_forced;
    }
    if (words.empty() || read_nccl_log_line(line, section.run)) {
      continue;
    }
    if (contains_any(line, {"Test NCCL failure", "Test CUDA failure", "Test timeout"})) {
      section.failure = section.failure.empty() ? line : section.failure;
      section.started = true;
    } else if (words.front().starts_with('#')) {
      read_comment(line, words, section);
    } else {
      read_result_row(words, section);
    }
  }
  close_section(std::move(section), results);
}

} // namespace gpuvet::active
