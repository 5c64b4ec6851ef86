#include "report/html/html_report.hpp"
#include "report/html/web_page.hpp"

namespace gpuvet {

std::string diff_html(const DiffReport& report) {
  const WebPage page(diff_title(report), report.simulated);
  page.main().add("p", boot_sentence(report.diff));
  if (const auto routes = route_rows(report.diff); !routes.empty()) {
    add_table(page.main().add("div", "card", "").set("id", "routes"), routes, Heading::first_row);
  }
  std::vector<Row> rows{{"Change", "Weight", "Subject", "Property", "Before", "After"}};
  for (const Difference& difference : report.diff.differences) {
    const Ink ink = ink_of(difference.weight);
    rows.push_back({{to_string(difference.kind), ink},
                    {to_string(difference.weight), ink},
                    difference.subject,
                    difference.property,
                    difference.before,
                    difference.after});
  }
  if (rows.size() > 1) {
    add_table(page.main(), rows, Heading::first_row);
  }
  if (!report.diff.not_compared.empty()) {
    page.main().add("p", "unsure", not_compared_sentence(report.diff));
  }
  return page.str();
}

} // namespace gpuvet
