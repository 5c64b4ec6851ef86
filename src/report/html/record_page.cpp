#include "base/version.hpp"
#include "report/html/web_page.hpp"
#include "report/record_report.hpp"

namespace gpuvet {
namespace {

void add_linked_table(Element parent, const RecordSection& section) {
  const Element table = add_table(parent, {section.table.front()}, Heading::first_row);
  for (std::size_t index = 1; index < section.table.size(); ++index) {
    const Element line = table.add("tr");
    const bool is_linked = index <= section.links.size() && !section.links[index - 1].empty();
    for (const Cell& cell : section.table[index]) {
      if (is_linked && &cell == &section.table[index].front()) {
        line.add("td").add("a", cell.text).set("href", section.links[index - 1]);
      } else {
        line.add("td", css_class(cell.ink), cell.text);
      }
    }
  }
}

} // namespace

std::string record_html(const change::Dossier& dossier) {
  const WebPage page(record_title(dossier), dossier.is_simulated());
  const Element card = page.main().add("div", "card", "").set("id", "conclusion");
  card.add("h3", css_class(ink_of(dossier.conclusion.kind)), dossier.conclusion.headline);
  for (const std::string& reason : dossier.conclusion.reasons) {
    card.add("div", reason);
  }
  const Element facts = page.main().add("dl").set("id", "facts");
  for (const auto& [name, value] : record_facts(dossier)) {
    facts.add("dt", name);
    facts.add("dd", value);
  }
  for (const RecordSection& section : record_sections(dossier)) {
    const Element element = page.section(section.id, section.title);
    add_linked_table(element, section);
    for (const std::string& note : section.notes) {
      element.add("p", "faint", note);
    }
    if (section.details.size() > section.table.size()) {
      const Element fold = element.add("details");
      fold.add("summary", "Each one");
      add_table(fold, section.details, Heading::first_row);
    }
  }
  page.main().add("footer", fmt::format("Written by gpuvet {} at {}.", program_version(),
                                        format_time(std::chrono::system_clock::now())));
  return page.str();
}

} // namespace gpuvet
