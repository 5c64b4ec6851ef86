#include "report/html/web_page.hpp"

#include "report/pictures/pictures.hpp"

#include <fmt/format.h>

namespace gpuvet {
namespace {

// The policy keeps the page offline, whatever it holds.
constexpr std::string_view k_page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
)";

constexpr std::string_view k_page_style = R"(
body { margin: 0; background: var(--paper); color: var(--ink); font: 15px/1.45 system-ui, sans-serif;
  print-color-adjust: exact }
main { max-width: 1240px; margin: auto; padding: 8px 24px 32px; overflow-wrap: anywhere }
h1 { font-size: 22px; margin: 16px 0 8px }
h2 { font-size: 18px; margin: 32px 0 10px; border-bottom: 1px solid var(--rule); break-after: avoid }
h3 { font-size: 15px; margin: 0 0 4px; break-after: avoid }
p { margin: 6px 0 }
code, .fixed { font: 13px/1.45 ui-monospace, "DejaVu Sans Mono", monospace }
code { border: 1px solid var(--rule); border-radius: 4px; padding: 0 3px }
.fixed td { white-space: pre; border: 0; padding-block: 0 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; overflow-wrap: normal }
th, td { padding: 3px 16px 3px 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--panel) }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 16px; margin: 6px 0 }
dt, footer { color: var(--faint) }
dd { margin: 0; grid-column: 2 }
footer { margin-top: 32px; font-size: 13px }
summary { cursor: pointer; color: var(--route); margin: 6px 0 }
.strong { font-weight: 700 } .faint { color: var(--faint) } .good { color: var(--good) } .warn { color: var(--warn) }
.bad { color: var(--bad) } .unsure { color: var(--unsure) }
.simulated { background: var(--amber); padding: 6px 12px; border-radius: 6px; font-weight: 600 }
.badge { border: 1px solid; border-radius: 10px; padding: 0 8px; margin-right: 8px; font-size: 13px; font-weight: 600 }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 12px; margin: 16px 0 }
.tile, .card { background: var(--panel); border-radius: 6px; padding: 10px 14px; break-inside: avoid }
.tile .word { font-size: 24px; font-weight: 700 }
.card { margin: 10px 0 }

.drawing { max-width: 100%; height: auto }
.chooser { position: sticky; top: 0; background: var(--paper); padding: 6px 0; min-height: 4.6em }
select { font: inherit; margin: 0 12px 0 6px }
.wire.lit { stroke: var(--route); stroke-width: 3.5 }
.wire.detour { stroke: var(--warn); stroke-width: 3.5; stroke-dasharray: 6 4 }
.lit rect { stroke: var(--route); stroke-width: 2.5 }
.detour rect { stroke: var(--warn); stroke-width: 2.5; stroke-dasharray: 6 4 }
.redirecting rect { fill: var(--amber); stroke: var(--warn); stroke-width: 3 }
.grid th, .grid td { padding: 2px 6px; border: 2px solid var(--paper); text-align: center; font-size: 13px;
  vertical-align: middle }
.grid td { background: color-mix(in srgb, var(--route) calc(var(--share, 0) * 45%), var(--panel)); min-width: 48px }
.grid td.bad { background: var(--panel); font-weight: 700; outline: 2px solid; outline-offset: -3px }
.grid small { display: block }
.grid button { all: unset; cursor: pointer; display: block; width: 100% }
.grid button:focus-visible, .grid button[aria-pressed=true] { outline: 2px solid var(--route) }

.strip { position: relative; height: 26px; margin: 2px 0 10px; background: var(--panel); border: 1px solid var(--rule);
  break-inside: avoid }
.strip div { position: absolute; inset-block: 0; box-sizing: border-box; min-width: 3px; overflow: hidden;
  background: var(--nic); border: 1px solid var(--route); font-size: 12px; line-height: 24px; text-indent: 4px;
  white-space: nowrap; text-overflow: ellipsis }
.strip .gpu { background: var(--gpu); border-color: var(--good) }
.strip .busy { background: var(--amber); border-color: var(--warn) }
@media print {
  :root { color-scheme: light }
  body { font-size: 12px } .fixed { font-size: 9px } main { padding: 0 }
  .scroll { overflow: visible } .chooser { position: static; break-after: avoid } summary { display: none }
  .drawing { max-height: 225mm; break-inside: avoid } .grid { break-inside: avoid } }
)";

constexpr std::string_view k_unfold_for_print = R"(
addEventListener('beforeprint', () => document.querySelectorAll('details').forEach(fold => fold.open = true));
)";

} // namespace

WebPage::WebPage(std::string_view title, bool simulated) {
  m_title.root().append_text(fmt::format("gpuvet: {}", title));
  main().add("h1", title);
  if (simulated) {
    main().add("p", "simulated", "SIMULATED: this page holds figures that do not come from a real machine.");
  }
}

Element WebPage::section(std::string_view id, std::string_view title) const {
  const Element element = main().add("section").set("id", id);
  element.add("h2", title);
  return element;
}

std::string WebPage::str(std::string_view script) const {
  return fmt::format("{}{}\n<style>{}{}</style></head>\n<body>{}\n<script>{}{}</script></body></html>\n",
                     k_page_head, m_title.compact(), drawing_style(), k_page_style, m_body.compact(),
                     k_unfold_for_print, script);
}

Element add_table(Element parent, const std::vector<Row>& rows, Heading heading) {
  const Element table = parent.add("div", "scroll", "").add("table");
  for (const Row& row : rows) {
    const Element line = table.add("tr");
    for (const Cell& cell : row) {
      line.add(heading == Heading::first_row && &row == &rows.front() ? "th" : "td", css_class(cell.ink),
               cell.text);
    }
  }
  return table;
}

void add_badge(Element parent, std::string_view word, Ink ink) {
  parent.add("span", fmt::format("badge {}", css_class(ink)), word);
}

void add_tile(Element tiles, std::string_view name, const Cell& word, std::string_view remark) {
  const Element tile = tiles.add("div", "tile", "");
  tile.add("div", name);
  tile.add("div", fmt::format("word {}", css_class(word.ink)), word.text);
  tile.add("div", "faint", remark);
}

} // namespace gpuvet
