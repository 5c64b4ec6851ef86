#include "gates/profile/mismatches.hpp"

#include "base/units.hpp"
#include "compare/versions.hpp"

#include <algorithm>
#include <cstdlib>

namespace gpuvet {
namespace {

// What the driver keeps back of a GPU's memory varies a little between its versions.
constexpr double k_memory_slack = 0.02;

struct MismatchWording {
  std::string_view key;
  std::string_view words; // empty: the key itself
  std::string_view brief;
  std::string_view advice;
  bool is_version = false;
};

constexpr std::string_view k_gpudirect_key = "gpudirect_rdma";
constexpr std::string_view k_port_advice = "Reseat or replace the cable, and look at the switch's port. "
                                           "`sudo mlxlink -d {device} -m` gives a ConnectX's reason.";

constexpr MismatchWording k_mismatch_wordings[] = {
    {"min_memory", "The memory", "less GPU memory than the profile",
     "`nvidia-smi -q -d MEMORY,ECC` shows the memory and the ECC mode, which costs some cards a sixteenth. "
     "If "
     "the mode is as on a good node, have the GPU replaced."},
    {"min_generation", "The trained link speed", "drive's link is slow",
     "Reseat the drive and its cable, and power the machine off and on. `sudo lspci -vv` shows the link."},
    {"model", "The model", "not the profile's model",
     "Compare the part with the order. If the change is meant, edit the profile."},
    {"driver", "The driver", "not the profile's driver",
     "`sudo dmesg` shows why the driver did not bind, and `lspci -k` which modules fit."},
    {"min_ports.1", "Port 1", "RDMA port down or slow", k_port_advice},
    {"min_ports.2", "Port 2", "RDMA port down or slow", k_port_advice},
    {k_gpudirect_key, "GPUDirect RDMA", "no GPUDirect RDMA",
     "It needs an active RDMA port, and either `sudo modprobe nvidia-peermem` or NVIDIA's open kernel "
     "modules "
     "on Linux 5.12 or later."},
    {"min_firmware", "The firmware", "NIC firmware too old",
     "Update it with its maker's tool, for a ConnectX `sudo mlxfwmanager`, and power the machine off and on.",
     true},
    {"min_versions.bios", "The BIOS", "BIOS too old", "Update the BIOS, and check again.", true},
    {"min_versions.driver", "The GPU driver", "GPU driver too old", "Update the driver, and check again.",
     true},
    {"min_versions.kernel", "The kernel", "kernel too old", "Update the kernel, and check again.", true},
};

MismatchWording mismatch_wording(const Expectation& entry) {
  const auto* row = std::ranges::find(k_mismatch_wordings, entry.property, &MismatchWording::key);
  return row != std::end(k_mismatch_wordings)
             ? *row
             : MismatchWording{.words = entry.property,
                               .advice =
                                   "`gpuvet diff` against a good node's bundle shows what else differs. "
                                   "If the change is meant, edit the profile."};
}

void word_mismatch(const Expectation& entry, const std::string& names, Finding& finding) {
  const MismatchWording wording = mismatch_wording(entry);
  const auto fact = fmt::format("{} of {} is {}", wording.words, names, *entry.observed);
  finding.id = wording.is_version ? "version-old" : "profile-mismatch";
  finding.severity = Severity::fail;
  finding.summary = fmt::format("{}, and the profile wants {}.", fact, entry.expected);
  finding.expected = entry.expected;
  finding.observed = *entry.observed;
  finding.advice = replace_all(wording.advice, "{device}", entry.subject);
  finding.brief = wording.brief;
  if (entry.order == std::partial_ordering::unordered) {
    finding.id = "version-unordered";
    finding.severity = Severity::unknown;
    finding.summary = fmt::format("{}, the profile wants {}, and nothing tells which of the two is newer.",
                                  fact, entry.expected);
    finding.advice = fmt::format("Look both up in the maker's release notes. If this one is good, write it "
                                 "under `{}` in the profile.",
                                 before(entry.property, "."));
    finding.brief = "version cannot be ordered";
  } else if (wording.key == k_gpudirect_key) {
    finding.summary = fmt::format("GPUDirect RDMA is {}, and the profile requires it.", *entry.observed);
    finding.follows = {"gpudirect-unavailable", "rdma-link-lost", "rdma-port-down", "device-missing"};
  }
}

std::partial_ordering order_against_floor(const std::string& observed, const std::string& least,
                                          Property::Unit unit) {
  if (unit == Property::Unit::version) {
    return order_versions(observed, least);
  }
  if (unit == Property::Unit::size) {
    return static_cast<double>(parse_size(observed).value_or(0)) <=>
           static_cast<double>(parse_size(least).value_or(0)) * (1 - k_memory_slack);
  }
  // A word, such as "down", is less than any number.
  return observed.empty() || !is_digit(observed.front())
             ? std::partial_ordering::less
             : std::strtod(observed.c_str(), nullptr) <=> std::strtod(least.c_str(), nullptr);
}

} // namespace

Expectation with_floor(Expectation entry, Property::Unit unit) {
  const char* prefix = unit == Property::Unit::generation ? "Gen" : "";
  if (entry.observed) {
    entry.order = order_against_floor(*entry.observed, entry.expected, unit);
    entry.observed->insert(0, prefix);
  }
  entry.expected = unit == Property::Unit::version ? entry.expected + " or newer"
                                                   : fmt::format("at least {}{}", prefix, entry.expected);
  return entry;
}

Findings mismatch_findings(const std::vector<Expectation>& compared) {
  std::map<std::tuple<Gate, std::string, std::string, std::optional<std::string>>,
           std::vector<const Expectation*>>
      groups;
  for (const Expectation& entry : compared) {
    if (!entry.observed) {
      groups[{entry.gate, "", "", std::nullopt}].push_back(&entry);
    } else if (!entry.met()) {
      groups[{entry.gate, entry.property, entry.expected, entry.observed}].push_back(&entry);
    }
  }
  Findings findings;
  findings.reserve(groups.size());
  for (const auto& [key, entries] : groups) {
    const Expectation& first = *entries.front();
    std::set<pci::Address> subjects;
    std::set<std::string> properties;
    Finding finding{.id = "evidence-missing", .severity = Severity::unknown, .gate = first.gate};
    for (const Expectation* entry : entries) {
      if (entry->address) {
        subjects.insert(*entry->address);
      }
      properties.insert(entry->property);
      finding.evidence.push_back(fmt::format("{}: {} should be {}, and is {}", entry->subject,
                                             entry->property, entry->expected,
                                             entry->observed.value_or("not seen")));
    }
    finding.subjects = {subjects.begin(), subjects.end()};
    if (first.observed) {
      word_mismatch(first, join_some(list_of(entries, &Expectation::subject)), finding);
    } else {
      finding.summary = fmt::format("Could not see what the profile asks about: {}.",
                                    join_some({properties.begin(), properties.end()}, 6));
      finding.expected = "evidence for every expectation";
      finding.observed = fmt::format("{} not seen", entries.size());
      finding.advice = "Run gpuvet as root on the machine, with its driver working.";
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

std::optional<Finding> staleness_finding(const Profile& profile, const Observation& seen, Date date) {
  std::vector<std::string> expected;
  std::vector<std::string> observed;
  std::vector<std::string> reasons;
  std::vector<std::string> older;
  if (profile.review_by && *profile.review_by < date) {
    expected.push_back("a review by " + format_date(*profile.review_by));
    observed.push_back("today is " + format_date(date));
    reasons.push_back("its review was due on " + format_date(*profile.review_by));
  }
  // Another driver has another srcversion, which then tells nothing more.
  const bool has_other_driver = profile.versions.contains("driver") && seen.versions.contains("driver") &&
                                profile.versions.at("driver") != seen.versions.at("driver");
  for (const auto& [key, value] : profile.versions) {
    const auto now = seen.versions.find(key);
    const auto least = profile.min_versions.find(key);
    // A version that misses its minimum has a finding of its own, and is no reason to change the profile.
    if (now == seen.versions.end() || now->second == value || (key == "srcversion" && has_other_driver) ||
        (least != profile.min_versions.end() && !std::is_gteq(order_versions(now->second, least->second)))) {
      continue;
    }
    expected.push_back(fmt::format("{} {}", key, value));
    observed.push_back(fmt::format("{} {}", key, now->second));
    reasons.push_back(fmt::format("it was made on {} {}", key, value));
    if (std::is_lt(order_versions(now->second, value))) {
      older.push_back(key);
    }
  }
  if (reasons.empty()) {
    return std::nullopt;
  }
  return Finding{.id = "profile-stale",
                 .summary = fmt::format("The profile is stale: {}.", join_some(reasons)),
                 .expected = join(expected, ", "),
                 .observed = join(observed, ", "),
                 .evidence = reasons,
                 .advice = older.empty()
                               ? "Verify one node on these versions, and capture the profile again."
                               : fmt::format("This node has the older {}, so update the node. `min_versions` "
                                             "in the profile would make this a failure.",
                                             join_some(older))};
}

} // namespace gpuvet
