#include "input/privacy/log_records.hpp"

#include "base/scanner.hpp"
#include "input/log/decode_log.hpp"
#include "input/log/log_reader.hpp"
#include "input/messages/sightings.hpp"
#include "model/kernel_log.hpp"
#include "model/privacy/boot_line.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet {
namespace {

constexpr std::string_view k_escaped_newline = "\\x0a";

// A part of a message, by what stands on either side.
struct Enclosed {
  std::string_view start;
  std::string_view end;
};

constexpr Enclosed k_process_names[] = {{", name=", ", "}, {"the client '", "' (pid"}};
// From parse_args in the kernel's params.c.
constexpr Enclosed k_refused_values[] = {{": `", "' invalid for parameter"},
                                         {": `", "' too large for parameter"}};

std::string withhold_enclosed(std::string_view message, const Enclosed& part) {
  const auto rest = after(message, part.start);
  if (!rest) {
    return std::string(message);
  }
  return fmt::format("{}{}{}{}", before(message, part.start), part.start, k_withheld,
                     rest->substr(before(*rest, part.end).size()));
}

// Rewrites each of the kernel's own messages, and leaves out a record of which nothing remains. The indented
// lines after a record name its device, and go with it.
std::string rewrite_records(std::string_view records, Keep keep, auto rewrite) {
  std::string result;
  bool kept = false;
  for (const auto line : split_lines(records)) {
    if (line.starts_with(' ')) {
      result += kept && keep == Keep::harmless ? fmt::format("{}\n", line) : "";
      continue;
    }
    const auto text = after(line, ";");
    std::vector<std::string> messages;
    if (text && Scanner(line).decimal().value_or(0) >> 3 == 0) {
      const auto unescaped = replace_all(*text, k_escaped_newline, "\n");
      for (const auto message : split(unescaped, '\n')) {
        if (auto shown = rewrite(message)) {
          messages.push_back(std::move(*shown));
        }
      }
    }
    kept = !messages.empty();
    result += kept ? fmt::format("{};{}\n", before(line, ";"), join(messages, k_escaped_newline)) : "";
  }
  return result;
}

// What must not come back in a message, and what is shown in its place.
std::vector<std::pair<std::string, std::string>> withheld_texts(std::string_view command_line) {
  constexpr std::size_t shortest = 8; // Anything shorter, such as "auto", is in harmless messages too.
  std::vector<std::pair<std::string, std::string>> texts;
  for (const auto word : boot_words(command_line)) {
    const auto shown = shown_parameter(word, Keep::harmless);
    const auto bare = replace_all(word, "\"", "");
    const auto value = after(bare, "=").value_or("");
    if (shown != word && bare.size() >= shortest) {
      texts.emplace_back(bare, shown);
    }
    if (shown != word && value.size() >= shortest) {
      texts.emplace_back(value, k_withheld);
    }
  }
  return texts;
}

std::optional<std::string> judged_message(std::string_view message) {
  message = trim(message);
  const auto part = decoded_part(message);
  if (auto known = part == message ? std::nullopt : messages::judged_kernel_message(message)) {
    return known;
  }
  if (part.empty()) {
    return std::nullopt;
  }
  return part == message ? without_names(message) : fmt::format("{} {}", part, k_withheld);
}

} // namespace

std::string records_without_credentials(std::string_view records, std::string_view command_line) {
  const auto withheld = withheld_texts(command_line);
  bool lists_for_init = false;
  return rewrite_records(
      records, Keep::harmless, [&](std::string_view message) -> std::optional<std::string> {
        constexpr std::string_view indent = "    ";
        if (lists_for_init && message.starts_with(indent)) {
          return fmt::format("{}{}", indent, shown_parameters(message));
        }
        lists_for_init = trim(message) == "with arguments:" || trim(message) == "with environment:";
        if (message.starts_with("audit: type=")) {
          return std::nullopt;
        }
        auto shown = without_credentials(message);
        // A withheld value can be a PCI address, which must stay in the messages about that device.
        const auto decoded = decoded_part(trim(message));
        if (decoded == trim(message)) {
          return shown;
        }
        const std::size_t head = shown.starts_with(decoded) ? decoded.size() : 0;
        auto rest = shown.substr(head);
        for (const Enclosed& part : k_refused_values) {
          rest = contains(rest, part.end) ? withhold_enclosed(rest, part) : rest;
        }
        for (const auto& [text, stand_in] : withheld) {
          rest = contains(rest, text) ? replace_all(rest, text, stand_in) : rest;
        }
        return shown.substr(0, head) + rest;
      });
}

std::string judged_records(std::string_view records) {
  return rewrite_records(records, Keep::judged, judged_message);
}

std::string judged_log_text(std::string_view text) {
  std::string result;
  bool is_kernel_log = false;
  LogReader reader;
  reader.trust_stamps(); // A doubtful line is better left out than shown.
  for (const auto line : split_lines(text)) {
    if (!reader.read(trim(line)) ||
        trim(line).starts_with("-- ")) { // The journal marks each boot in this way.
      result.append(line).append("\n");
      continue;
    }
    const auto entries = reader.last_boot();
    for (const auto& [prefix, message, repeats] :
         entries.last(std::min(entries.size(), reader.latest().count))) {
      if (const auto shown = judged_message(message)) {
        is_kernel_log = true;
        result += fmt::format("{}{}\n", prefix, repeats == 1 ? *shown : repeated_message(*shown, repeats));
      }
    }
  }
  return is_kernel_log ? result : std::string(text);
}

std::string without_names(std::string_view message) {
  auto shown = without_credentials(message, Keep::judged);
  for (const Enclosed& part : k_process_names) {
    shown = withhold_enclosed(shown, part);
  }
  return shown;
}

} // namespace gpuvet
