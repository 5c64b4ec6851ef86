#include "measure/llm/server_output.hpp"

#include "base/clean_text.hpp"
#include "base/units.hpp"
#include "input/messages/sightings.hpp"
#include "measure/llm/secrets.hpp"
#include "model/privacy/withheld.hpp"

namespace gpuvet::probe {
namespace {

constexpr std::size_t k_longest_output_line = 16 * k_kib;
constexpr std::size_t k_last_output_lines = 4; // as many as a report shows

} // namespace

void ServerOutput::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    // A progress bar ends its lines with a carriage return.
    const auto end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    m_line += bytes.substr(0, std::min(end, k_longest_output_line - m_line.size()));
    if (end == bytes.size()) {
      return;
    }
    end_line();
    bytes.remove_prefix(end + 1);
  }
}

void ServerOutput::end_line() {
  auto raw = std::exchange(m_line, {});
  if (raw.size() == k_longest_output_line) {
    raw.resize(raw.rfind(' ') + 1); // Half a key would not be recognised.
  }
  const std::string line(trim(clean_text(raw).value_or(printable(raw))));
  if (line.empty()) {
    return;
  }
  if (auto match = messages::match_line(line, messages::Printer::anyone)) {
    const auto shown = masked(line);
    match->start = std::min(match->start, shown.size());
    messages::add_sighting(shown, *match, m_messages);
  }
  if (m_last_lines.size() == k_last_output_lines) {
    m_last_lines.erase(m_last_lines.begin());
  }
  m_last_lines.push_back(line);
}

// A server can also print a key that it has read from a file, and then only its label gives it away.
std::string ServerOutput::masked(std::string line) const {
  line = without_secrets(std::move(line), m_secrets);
  for (const std::string_view label : {"api_key", "api-key", "apikey", "api key:", "bearer "}) {
    if (const auto at = to_lower(line).find(label); at != std::string::npos) {
      line = fmt::format("{} {}", trim(line.substr(0, at + label.size())), k_withheld);
    }
  }
  return line;
}

void ServerOutput::add_to(Launch& launch) {
  end_line();
  launch.messages = m_messages;
  launch.last_lines =
      list_of(m_last_lines, [&](const std::string& line) { return messages::quoted_line(masked(line)); });
}

} // namespace gpuvet::probe
