#include "gates/application/answer_text.hpp"
#include "model/probe/metrics.hpp"
#include "report/check_report.hpp"
#include "report/measurements_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

std::string probe_deployment_text(const probe::Deployment& deployment) {
  std::vector<std::string> parts;
  for (const auto& [name, field] : probe::k_deployment_fields) {
    if (!(deployment.*field).empty()) {
      parts.push_back(fmt::format("{} {}", replace_all(name, "_", " "), deployment.*field));
    }
  }
  return join(parts, ", ");
}

void put_probe_heading(Page& page, const probe::Run& run, const std::optional<probe::Run>& baseline) {
  const auto field = [&](std::string_view name, const std::string& text) {
    if (!text.empty()) {
      page.paragraph(text, name, 12);
    }
  };
  field("Server:",
        run.url + (run.ready_seconds ? fmt::format(", ready after {:.1f} s", *run.ready_seconds) : ""));
  field("Model:", run.model);
  field("Deployment:", probe_deployment_text(run.deployment));
  if (baseline) {
    field("Baseline:", fmt::format("{}, {}", baseline->url, baseline->started));
  }
}

void put_probe_answers(Page& page, const probe::Run& run) {
  std::vector<Row> rows;
  for (const probe::Answer& answer : run.answers) {
    if (!answer.reply.fault) {
      rows.push_back({answer.name, application::excerpt(application::spoken_text(answer.reply))});
    }
  }
  page.blank_line();
  page.table(rows, 2);
}

void put_probe_figures(Page& page, const probe::Run& run, const std::optional<probe::Run>& baseline) {
  const auto replies = run.timed_replies();
  if (replies.empty()) {
    return;
  }
  std::vector<Row> rows{{"", {"value", Ink::dim}, {"rounds", Ink::dim}}};
  if (baseline) {
    rows.front().insert(rows.front().end(), {{"baseline", Ink::dim}, {"change", Ink::dim}});
  }
  for (const probe::Metric& metric : probe::metrics()) {
    const auto figure = probe::figure_of(run, metric);
    if (!figure) {
      continue;
    }
    Row& row = rows.emplace_back(
        Row{metric.title, metric.format(figure->value),
            fmt::format("{} to {}", before(metric.format(figure->low), " "), metric.format(figure->high))});
    if (const auto compared = baseline ? probe::compare(run, *baseline, metric) : std::nullopt) {
      constexpr std::array inks{Ink::dim, Ink::green, Ink::yellow};
      row.emplace_back(metric.format(compared->before.value));
      row.emplace_back(fmt::format("{:+.1f}%, {}", 100 * compared->change, to_string(compared->shift)),
                       inks.at(static_cast<std::size_t>(compared->shift)));
    }
  }
  rows.push_back({"errors", fmt::format("{:.3g}%", 100 * probe::error_rate(run).value_or(0))});
  page.blank_line();
  page.paragraph(fmt::format("{} of up to {}, {} at a time:", count_of(replies.size(), "request"),
                             count_of(run.fit.max_tokens.value_or(run.workload.max_tokens), "token"),
                             run.workload.concurrency));
  page.table(rows, 2);
  if (std::ranges::any_of(replies,
                          [](const auto* reply) { return !reply->fault && reply->tokens_estimated; })) {
    page.paragraph("The server reported no token counts, so each chunk counts as one.", {}, 2, Ink::dim);
  }
}

void put_probe_control(Page& page, const probe::Run& run) {
  std::vector<Row> rows{{"", {"as it is", Ink::dim}, {"P2P off", Ink::dim}, {"with P2P", Ink::dim}}};
  for (const probe::Metric& metric : probe::metrics()) {
    if (const auto compared = probe::compare(run, *run.control, metric)) {
      rows.push_back({metric.title, metric.format(compared->now.value), metric.format(compared->before.value),
                      fmt::format("{:+.1f}%, {}", 100 * compared->change, to_string(compared->shift))});
    }
  }
  if (rows.size() > 1) {
    page.blank_line();
    page.paragraph("Beside the control:");
    page.table(rows, 2);
  }
}

} // namespace

std::string probe_text(const probe::Run& run, const std::optional<probe::Run>& baseline,
                       const Verdict& verdict, Style style) {
  Page page(style);
  put_probe_heading(page, run, baseline);
  put_probe_answers(page, run);
  put_probe_figures(page, run, baseline);
  if (run.control && run.control->is_complete() && run.control->launch && run.control->launch->p2p_off) {
    put_probe_control(page, run);
  }
  page.blank_line();
  page.table({{to_string(Gate::application), {to_string(verdict.status()), ink_of(verdict.status())}}}, 2);
  put_findings(page, verdict);
  return page.str();
}

} // namespace gpuvet
