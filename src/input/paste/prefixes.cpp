#include "input/paste/prefixes.hpp"

#include "base/scanner.hpp"
#include "input/messages/failure_words.hpp"
#include "pci/config_space.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

namespace gpuvet {
namespace {

// Whether the text starts as `form` does, in which 9 stands for a digit and _ for anything.
bool has_form(std::string_view text, std::string_view form) {
  const auto fits = [](char wanted, char c) {
    return wanted == '9' ? is_digit(c) : wanted == '_' || wanted == c;
  };
  return text.size() >= form.size() && std::equal(form.begin(), form.end(), text.begin(), fits);
}

// The space after a prefix is gone where a blank line was trimmed.
bool skip_gap(Scanner& scanner) {
  return scanner.skip(" ") || trim(scanner.rest()).empty();
}

// Each of these takes one part of a prefix, and returns the origin that it names, which may be empty.
using Origin = std::optional<std::string_view>;

// "2025-05-06T17:46:08.1Z ", with the stream that a container runtime or GitLab adds.
Origin skip_time_prefix(Scanner& scanner) {
  if (!has_form(scanner.rest(), "9999-99-99_99:99:99") && !has_form(scanner.rest(), "99:99:99")) {
    return std::nullopt;
  }
  if (has_form(scanner.rest(), "9999-99-99 ")) {
    scanner.word();
  }
  scanner.word();
  if (has_form(scanner.rest(), " 99O ") || has_form(scanner.rest(), " 99E ")) {
    scanner.word();
  }
  std::ignore = scanner.skip(" stdout F") || scanner.skip(" stderr F");
  return skip_gap(scanner) ? Origin("") : std::nullopt;
}

// "[pod/name/container] ", "[1,0]<stdout>:", "[rank0]:", "(worker pid=7) " or "[17:46:08] ".
Origin skip_bracket_prefix(Scanner& scanner) {
  const bool round = scanner.skip("(");
  if (!round && !scanner.skip("[")) {
    return std::nullopt;
  }
  const auto inside = scanner.take_while([&](char c) { return c != (round ? ')' : ']'); });
  if (!scanner.skip(round ? ")" : "]")) {
    return std::nullopt;
  }
  std::ignore = scanner.skip("<stdout>") || scanner.skip("<stderr>");
  const bool is_time = !round && (contains(inside, ":") || has_form(inside, " ")) && !contains(inside, "/");
  return scanner.skip(":") || skip_gap(scanner) ? Origin(is_time ? "" : inside) : std::nullopt;
}

// Docker's "#12 0.345 ".
Origin skip_build_prefix(Scanner& scanner) {
  const bool fits = scanner.skip("#") && scanner.decimal() && scanner.skip(" ") && scanner.decimal() &&
                    scanner.skip(".") && scanner.decimal() && skip_gap(scanner);
  return fits ? Origin("") : std::nullopt;
}

// Docker compose's "trainer-1  | ".
Origin skip_service_prefix(Scanner& scanner) {
  const auto name = scanner.take_while(is_name_character);
  const bool padded = !scanner.take_while([](char c) { return c == ' '; }).empty();
  return !name.empty() && padded && scanner.skip("|") && skip_gap(scanner) ? Origin(name) : std::nullopt;
}

// srun's "0: ".
Origin skip_task_prefix(Scanner& scanner) {
  const auto task = scanner.take_while(is_digit);
  return !task.empty() && scanner.skip(":") && skip_gap(scanner) ? Origin(task) : std::nullopt;
}

// grep's "123:", and "123-" on a line of context.
Origin skip_number_prefix(Scanner& scanner) {
  const auto number = scanner.take_while(is_digit);
  const bool fits = !number.empty() && number.front() != '0' && number.size() < 8;
  return fits && (scanner.skip(":") || scanner.skip("-")) ? Origin("") : std::nullopt;
}

// grep's "lspci.txt:", "lspci.txt-" or "logs/lspci:".
Origin skip_file_prefix(Scanner& scanner) {
  const auto text = scanner.rest();
  auto name = Scanner(text).take_while([](char c) { return is_name_character(c) || c == '/'; });
  for (const std::string_view ending : {".txt", ".log", ".out"}) {
    const auto at = name.find(ending);
    if (at != std::string_view::npos && (at + 4 == name.size() || name[at + 4] == '-')) {
      name = name.substr(0, at + 4);
      scanner.skip(name);
      return scanner.skip(":") || scanner.skip("-") ? Origin(name) : std::nullopt;
    }
  }
  const bool fits = name.size() > 4 && scanner.skip(name) && scanner.skip(":");
  return fits && (contains(name, "/") || !scanner.rest().starts_with(' ')) && !is_digit(name.front())
             ? Origin(name)
             : std::nullopt;
}

// pdsh's and clush's "node1: ".
Origin skip_host_prefix(Scanner& scanner) {
  constexpr std::array<std::string_view, 6> labels{"kernel", "stdout", "stderr", "msg", "output", "error"};
  const auto name = scanner.take_while(is_name_character);
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool is_word = std::ranges::any_of(name, is_capital) && std::ranges::none_of(name, is_digit);
  return !name.empty() && !is_word && std::ranges::count(labels, name) == 0 && scanner.skip(":") &&
                 skip_gap(scanner)
             ? Origin(name)
             : std::nullopt;
}

// The journal's "May 06 17:46:08 host program[123]: ".
Origin skip_journal_prefix(Scanner& scanner) {
  if (!has_form(scanner.rest(), "___ _9 99:99:99")) {
    return std::nullopt;
  }
  for (int skipped = 0; skipped < 4; ++skipped) {
    scanner.word();
  }
  const auto program = scanner.word();
  return program.ends_with("]:") && skip_gap(scanner) ? Origin(before(program, "[")) : std::nullopt;
}

struct PrefixPart {
  Origin (*skip)(Scanner&);
  bool wraps_logs = true; // Programs can write anything to the journal, and a file may be an old log.
  bool names_host = false;
};

constexpr std::array<PrefixPart, 9> k_prefix_parts{{{skip_time_prefix},
                                                    {skip_bracket_prefix},
                                                    {skip_build_prefix},
                                                    {skip_service_prefix},
                                                    {skip_journal_prefix, false},
                                                    {skip_file_prefix, false},
                                                    {skip_task_prefix},
                                                    {skip_number_prefix},
                                                    {skip_host_prefix, true, true}}};

using PrefixShape = std::vector<const PrefixPart*>;

// srun pads its numbers, and a paste may be indented or quoted.
std::string_view without_margin(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" >"), line.size()));
}

bool is_known_line(std::string_view line, bool logs_count = true) {
  line = trim(line);
  return !line.empty() && (is_listing_line(line) || (logs_count && is_kernel_log_line(line)));
}

// Extends the shape by the parts that lead to a listing's line, if any do.
bool find_shape(std::string_view rest, PrefixShape& shape, bool has_tasks) {
  constexpr std::size_t most_parts = 3;
  for (const PrefixPart& part : k_prefix_parts) {
    Scanner scanner(rest);
    if ((part.skip == skip_task_prefix && !has_tasks) || !part.skip(scanner)) {
      continue;
    }
    shape.push_back(&part);
    if (is_known_line(scanner.rest(), std::ranges::all_of(shape, &PrefixPart::wraps_logs)) ||
        (shape.size() < most_parts && find_shape(without_margin(scanner.rest()), shape, has_tasks))) {
      return true;
    }
    shape.pop_back();
  }
  return false;
}

std::optional<PastedLine> strip_shape(std::string_view line, const PrefixShape& shape) {
  PastedLine stripped{line};
  for (const PrefixPart* part : shape) {
    Scanner scanner(without_margin(stripped.text));
    const auto origin = part->skip(scanner);
    if (!origin) {
      return std::nullopt;
    }
    stripped.text = scanner.rest();
    if (stripped.origin.empty() || part->names_host) {
      stripped.origin = *origin;
      stripped.origin_is_host = part->names_host;
    }
  }
  // An address, a hex row and a log's own stamp also start as some prefixes do.
  const bool is_bare = is_hex_row(trim(line)) || (is_known_line(line) && !is_known_line(stripped.text));
  return is_bare ? std::nullopt : std::optional(stripped);
}

// A form of prefix counts only once it was seen before a listing's line, and so does an origin.
struct Wrapping {
  std::vector<PrefixShape> shapes; // longest first
  std::set<std::string_view> origins;
  bool has_tasks = true;
  bool shows_tasks = false;

  void learn_lines(std::string_view text) {
    while (!text.empty()) {
      text.remove_prefix(pci::extended_rows(text).size());
      const auto line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(text.size(), line.size() + 1));
      if (!line.starts_with('\t') && !is_hex_row(line) && !messages::starts_with_uptime(line)) {
        learn(line);
      }
    }
  }

  void learn(std::string_view line) {
    constexpr std::size_t most_shapes = 8;
    constexpr std::size_t longest_start = 512;
    line = without_margin(line.substr(0, longest_start));
    PrefixShape shape;
    if (line.empty() || line.front() == '\t' || is_hex_row(line) || is_known_line(line) ||
        !find_shape(line, shape, has_tasks)) {
      return;
    }
    const auto origin = strip_shape(line, shape).value_or(PastedLine{}).origin;
    const bool is_new = origins.insert(origin).second;
    shows_tasks = shows_tasks || origin == "0" || (!is_new && parse_decimal(origin));
    if (shapes.size() < most_shapes && std::ranges::count(shapes, shape) == 0) {
      shapes.push_back(std::move(shape));
      std::ranges::stable_sort(shapes, std::greater(), &PrefixShape::size);
    }
  }

  std::optional<PastedLine> strip(std::string_view line) const {
    for (const PrefixShape& shape : shapes) {
      if (const auto stripped = strip_shape(line, shape)) {
        return stripped;
      }
    }
    return std::nullopt;
  }
};

} // namespace

std::vector<PastedLine> without_prefixes(std::string_view text) {
  Wrapping wrapping;
  wrapping.learn_lines(text);
  // Before an indented line, grep's number looks like a task's. But it is never 0, and never comes twice.
  if (!wrapping.shapes.empty() && !wrapping.shows_tasks) {
    wrapping = {.has_tasks = false};
    wrapping.learn_lines(text);
  }
  std::vector<PastedLine> lines;
  if (wrapping.shapes.empty()) {
    return lines;
  }
  // Hosts and ranks print at once, so each run of their lines is sorted out.
  std::ptrdiff_t run_start = 0;
  std::map<std::string_view, std::size_t> order;
  const auto end_run = [&] {
    if (order.size() > 1) {
      std::ranges::stable_sort(lines.begin() + run_start, lines.end(), {},
                               [&](const PastedLine& line) { return order.at(line.origin); });
    }
    order.clear();
  };
  for (const auto line : split_lines(text)) {
    const auto stripped = wrapping.strip(line);
    if (!stripped) {
      end_run();
      run_start = std::ssize(lines) + 1;
    }
    lines.push_back(stripped && wrapping.origins.contains(stripped->origin) ? *stripped : PastedLine{line});
    lines.back().number = lines.size();
    if (stripped) {
      order.try_emplace(lines.back().origin, order.size());
    }
  }
  end_run();
  return lines;
}

} // namespace gpuvet
