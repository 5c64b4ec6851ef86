#include "fleet/summary.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <algorithm>
#include <functional>

namespace gpuvet::fleet {
namespace {

// A field that an earlier gpuvet did not write is unknown, like a null.
std::string text_field(const Json& object, const char* name) {
  const auto field = object.find(name);
  return field == object.end() || field->is_null() ? "" : field->get<std::string>();
}

template <typename Level>
Result<Level> level_named(std::string_view word) {
  for (int level = 0; level <= static_cast<int>(Level::fail); ++level) {
    if (to_string(static_cast<Level>(level)) == word) {
      return static_cast<Level>(level);
    }
  }
  return invalid("'{}' is not a status or a severity", word);
}

// "16 lanes" where the GPUs agree, and "7 x 16 lanes, 1 x 8 lanes" where they do not.
std::string across_gpus(const Json& gpus, const char* name,
                        const std::function<std::string(const Json&)>& in_words) {
  std::map<std::string, int> counts;
  for (const Json& gpu : gpus) {
    const auto field = gpu.find(name);
    ++counts[field == gpu.end() || field->is_null() ? "" : in_words(*field)];
  }
  if (counts.size() == 1) {
    return counts.begin()->first;
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [value, count] : counts) {
    parts.push_back(fmt::format("{} x {}", count, value.empty() ? "unknown" : value));
  }
  return join(parts, ", ");
}

// The rest of a command line, such as the root file system's UUID, differs from node to node.
std::string boot_options(const Json& host) {
  const auto line = text_field(host, "command_line");
  std::vector<std::string> options;
  for (const auto word : split_words(line)) {
    const auto name = before(word, "=");
    if (contains_any(name, {"iommu", "pci", "nvidia", "nouveau", "amdgpu", "vfio", "blacklist"})) {
      options.emplace_back(word);
    }
  }
  std::ranges::sort(options);
  return !options.empty() ? join(options, " ") : line.empty() ? "" : "none for PCI";
}

Traits traits_in(const Json& report) {
  const Json& host = report.at("host");
  const Json& gpus = report.at("gpus");
  const auto as_text = [](const Json& value) { return value.get<std::string>(); };
  // By id, since a name depends on the node's pci.ids and on whether its driver answers.
  const auto ids = across_gpus(gpus, "id", as_text);
  return {text_field(host, "model"),
          text_field(host, "board"),
          text_field(host, "board_revision"),
          gpus.empty()           ? "none seen"
          : contains(ids, " x ") ? ids
                                 : fmt::format("{} x {}", gpus.size(), ids.empty() ? "unknown" : ids),
          text_field(host, "bios"),
          across_gpus(gpus, "vbios", as_text),
          text_field(host, "kernel"),
          text_field(host, "driver"),
          text_field(host, "cuda"),
          boot_options(host),
          text_field(host, "role"),
          across_gpus(gpus, "bar1", [](const Json& size) { return format_size(size.get<std::uint64_t>()); }),
          across_gpus(gpus, "link_width",
                      [](const Json& lanes) { return count_of(lanes.get<unsigned>(), "lane"); }),
          across_gpus(gpus, "mig", [](const Json& on) { return on.get<bool>() ? "on" : "off"; })};
}

Result<Summary> summary_in(const Json& report) {
  Summary summary{.host = text_field(report.at("host"), "name"),
                  .simulated = report.at("simulated").get<bool>()};
  Likeness& likeness = summary.likeness;
  likeness.status = TRY(level_named<Status>(report.at("status").get<std::string>()));
  if (likeness.status == Status::skipped) {
    return invalid("its status is 'skipped', which only a gate can be");
  }
  for (std::size_t i = 0; i < k_gates.size(); ++i) {
    likeness.gates.at(i) = TRY(
        level_named<Status>(report.at("gates").at(std::string(to_string(k_gates.at(i)))).get<std::string>()));
  }
  for (const Json& finding : report.at("findings")) {
    const Severity severity = TRY(level_named<Severity>(finding.at("severity").get<std::string>()));
    if (severity != Severity::info) {
      Severity& worst = likeness.findings[finding.at("id").get<std::string>()];
      worst = std::max(worst, severity);
    }
  }
  likeness.traits = traits_in(report);
  return summary;
}

} // namespace

Result<Summary> summarise(std::string_view report) {
  const Json document = TRY(parse_document(report, "report", 1));
  return TRY(read_fields([&] { return summary_in(document); }));
}

} // namespace gpuvet::fleet
