#include "fleet/summary.hpp"

#include "base/text.hpp"
#include "model/privacy/boot_line.hpp"

#include <algorithm>

namespace gpuvet::fleet {
namespace {

template <typename Level>
Result<Level> level_named(std::string_view word) {
  for (int level = 0; level <= static_cast<int>(Level::fail); ++level) {
    if (to_string(static_cast<Level>(level)) == word) {
      return static_cast<Level>(level);
    }
  }
  return invalid("'{}' is not a status or a severity", word);
}

// A field that an earlier gpuvet did not write is unknown, like a null.
std::string gpu_field(const Json& gpu, const std::string& key, Property::Unit unit) {
  using enum Property::Unit;
  if (!gpu.contains(key) || gpu.at(key).is_null()) {
    return "";
  }
  switch (unit) {
  case flag: return in_words(field_in<bool>(gpu, key), unit);
  case lanes: return count_of(field_in<unsigned>(gpu, key), "lane");
  case count:
  case generation:
  case size: return in_words(field_in<std::uint64_t>(gpu, key), unit);
  default: return field_in<std::string>(gpu, key);
  }
}

// "16 lanes" where the GPUs agree, unless `always_count`, and "7 x 16 lanes, 1 x 8 lanes" where they do not.
TraitValue across_gpus(const Json& report, const Property& row, bool always_count = false) {
  std::map<std::string, int> counts;
  for (const Json& gpu : list_in(report, "gpus")) {
    ++counts[gpu_field(gpu, std::string(row.id), row.unit)];
  }
  if (counts.size() == 1 && !always_count) {
    return {counts.begin()->first};
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [value, count] : counts) {
    parts.push_back(fmt::format("{} x {}", count, value.empty() ? "unknown" : value));
  }
  return {join(parts, ", "), !counts.empty() && !counts.contains("")};
}

// By id, since a name depends on the node's pci.ids and on whether its driver answers.
TraitValue gpu_models(const Json& report) {
  return list_in(report, "gpus").empty() ? TraitValue{"none seen"} : across_gpus(report, {.id = "id"}, true);
}

auto host_field(const char* key) {
  return [key](const Json& report) { return TraitValue{optional_text_in(object_in(report, "host"), key)}; };
}

// The rest of a command line, such as the root file system's UUID, differs from node to node.
TraitValue boot_options(const Json& report) {
  // An earlier release wrote the line whole.
  const auto line = shown_parameters(host_field("command_line")(report).text);
  std::vector<std::string> options;
  for (const auto word : split_words(line)) {
    const auto name = before(word, "=");
    if (contains_any(name, {"iommu", "pci", "nvidia", "nouveau", "amdgpu", "vfio", "blacklist"})) {
      options.emplace_back(word);
    }
  }
  std::ranges::sort(options);
  return {!options.empty() ? join(options, " ") : line.empty() ? "" : "none for PCI"};
}

Result<Summary> summary_in(const Json& report) {
  Summary summary{.host = optional_text_in(object_in(report, "host"), "name"),
                  .simulated = field_in<bool>(report, "simulated")};
  Fingerprint& fingerprint = summary.fingerprint;
  fingerprint.status = TRY(level_named<Status>(field_in<std::string>(report, "status")));
  if (fingerprint.status == Status::skipped) {
    return invalid("its status is 'skipped', which only a gate can be");
  }
  const Json& gates = object_in(report, "gates");
  for (std::size_t i = 0; i < k_gates.size(); ++i) {
    fingerprint.gates.at(i) =
        TRY(level_named<Status>(field_in<std::string>(gates, std::string(to_string(k_gates.at(i))))));
  }
  for (const Json& finding : list_in(report, "findings")) {
    const Severity severity = TRY(level_named<Severity>(field_in<std::string>(finding, "severity")));
    if (severity != Severity::info) {
      Severity& worst = fingerprint.findings[field_in<std::string>(finding, "id")];
      worst = std::max(worst, severity);
    }
  }
  std::ranges::transform(traits(), fingerprint.values.begin(),
                         [&](const Trait& trait) { return trait.read(report); });
  for (const Json& gpu : list_in(report, "gpus")) {
    ++fingerprint.gpus[gpu_field(gpu, "id", Property::Unit::text)];
  }
  fingerprint.is_guest = host_field("role")(report).text == to_string(HostRole::guest);
  return summary;
}

} // namespace

void Fingerprint::add(const Finding& finding) {
  constexpr std::array statuses{Status::pass, Status::warn, Status::unknown, Status::fail};
  const Status added = statuses.at(static_cast<std::size_t>(finding.severity));
  Status& gate = gates.at(static_cast<std::size_t>(finding.gate));
  gate = std::max(gate, added);
  status = std::max(status, added);
  findings[finding.id] = finding.severity;
}

Alarm alarm_of(const Finding& finding) {
  return {finding.id,      finding.severity, finding.subjects,
          finding.summary, finding.expected, finding.observed};
}

const std::vector<Trait>& traits() {
  static const auto all = [] {
    std::vector<Trait> rows{{"model", Aspect::model, host_field("model")},
                            {"board", Aspect::model, host_field("board")},
                            {"board revision", Aspect::model, host_field("board_revision")},
                            {"GPUs", Aspect::model, gpu_models},
                            {"BIOS", Aspect::firmware, host_field("bios")},
                            {"kernel", Aspect::software, host_field("kernel")},
                            {"driver", Aspect::software, host_field("driver")},
                            {"CUDA", Aspect::software, host_field("cuda")},
                            {"boot options", Aspect::software, boot_options},
                            {"role", Aspect::software, host_field("role")}};
    for (const Property& row : properties()) {
      if (!row.fleet_label.empty()) {
        rows.push_back(
            {row.fleet_label, row.aspect, [&row](const Json& report) { return across_gpus(report, row); }});
      }
    }
    std::ranges::stable_sort(rows, {}, &Trait::aspect);
    return rows;
  }();
  return all;
}

Result<Summary> summarise(const Json& report) {
  return TRY(read_fields([&] { return summary_in(report); }));
}

} // namespace gpuvet::fleet
