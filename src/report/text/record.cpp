#include "base/version.hpp"
#include "report/check_report.hpp"
#include "report/record_report.hpp"

namespace gpuvet {
namespace {

// Nothing in "a->b" can be taken for markup, and escaping it would spoil the text for a tracker without
// Markdown.
std::string ticket_text(std::string_view text) {
  return replace_all(markdown_text(text), "-\\>", "->");
}

std::string ticket_table(const std::vector<Row>& rows, const std::vector<std::string>& links) {
  std::string text = "\n";
  for (std::size_t index = 0; index < rows.size(); ++index) {
    auto cells = list_of(rows[index], [](const Cell& cell) { return ticket_text(cell.text); });
    if (index != 0 && index <= links.size() && !links[index - 1].empty()) {
      cells.front() = fmt::format("[{}]({})", cells.front(), links[index - 1]);
    }
    text += fmt::format("| {} |\n", join(cells, " | "));
    if (index == 0) {
      text += fmt::format("|{}|\n", join(std::vector<std::string>(cells.size(), "---"), "|"));
    }
  }
  return text;
}

} // namespace

std::string record_text(const change::Dossier& dossier, Style style) {
  Page page(style);
  for (RecordSection& section : record_sections(dossier)) {
    if (section.id == "gates" || section.id == "pairs" || section.id == "workloads") {
      for (Cell& cell : section.table.front()) {
        cell.ink = Ink::dim;
      }
      page.blank_line();
      page.table(section.table, 2);
    }
  }
  page.blank_line();
  page.paragraph((dossier.is_simulated() ? "SIMULATED. " : "") + dossier.conclusion.headline, {}, 0,
                 ink_of(dossier.conclusion.kind));
  page.paragraph(join(dossier.conclusion.reasons, " "));
  page.blank_line();
  page.paragraph(
      fmt::format("`gpuvet history {} --format markdown` writes the whole record; so do html and json.",
                  dossier.record.id),
      {}, 0, Ink::dim);
  return '\n' + page.str();
}

std::string record_markdown(const change::Dossier& dossier) {
  std::string text = fmt::format("## {}\n\n", ticket_text(record_title(dossier)));
  if (dossier.is_simulated()) {
    text += "**SIMULATED: this record holds figures that do not come from a real machine.**\n\n";
  }
  text += fmt::format("**{}** {}\n\n", ticket_text(dossier.conclusion.headline),
                      ticket_text(join(dossier.conclusion.reasons, " ")));
  for (const auto& [name, value] : record_facts(dossier)) {
    text += fmt::format("- **{}:** {}\n", name, ticket_text(value));
  }
  for (const RecordSection& section : record_sections(dossier)) {
    text += fmt::format("\n### {}\n{}", section.title, ticket_table(section.table, section.links));
    for (const std::string& note : section.notes) {
      text += fmt::format("\n{}\n", ticket_text(note));
    }
    if (section.details.size() > section.table.size()) {
      text += fmt::format("\n<details><summary>Each one</summary>\n{}\n</details>\n",
                          ticket_table(section.details, {}));
    }
  }
  return text + fmt::format("\nWritten by gpuvet {} at {}.\n", program_version(),
                            format_time(std::chrono::system_clock::now()));
}

} // namespace gpuvet
