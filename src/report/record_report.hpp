// The record of a change, as `history ID` prints it.
#pragma once

#include "change/record/dossier.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// One part of the record. Every format shows the same parts, in the same words.
struct RecordSection {
  std::string_view id;
  std::string_view title;
  std::vector<Row> table; // The first row is the heading.
  std::vector<std::string> notes;
  std::vector<Row> details;       // a long table, which is folded away
  std::vector<std::string> links; // for each row below the heading, the URL of its first cell, or nothing
};

std::string record_title(const change::Dossier& dossier);
// The reason, the state and the people, by name.
std::vector<std::pair<std::string_view, std::string>> record_facts(const change::Dossier& dossier);
// Those that have something to show.
std::vector<RecordSection> record_sections(const change::Dossier& dossier);
Ink ink_of(change::Conclusion::Kind kind);

// The conclusion, the gates and the rates, to go below what `history_text` shows.
std::string record_text(const change::Dossier& dossier, Style style);
std::string record_markdown(const change::Dossier& dossier);
std::string record_html(const change::Dossier& dossier);
// The document of `history`, with the record as one more field.
std::string record_json(const change::Dossier& dossier, bool simulated);

} // namespace gpuvet
