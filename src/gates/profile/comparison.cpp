#include "gates/application/expectations.hpp"
#include "gates/catalogue.hpp"
#include "gates/profile/profile.hpp"
#include "gates/rule.hpp"

#include <algorithm>
#include <set>

namespace gpuvet {
namespace {

using pci::Function;

pci::Functions tracked_devices(const Node& node) {
  pci::Functions devices;
  for (const auto& [address, function] : node.tree.functions) {
    if (is_tracked(function.role)) {
      devices.push_back(&function);
    }
  }
  return devices;
}

// For each of the profile's devices, the node's, or null.
pci::Functions match_profile(const Profile& profile, const Node& node) {
  const auto devices = tracked_devices(node);
  std::vector<Placement> wanted;
  std::vector<Placement> present;
  for (const ProfileDevice& device : profile.devices.value_or(std::vector<ProfileDevice>{})) {
    wanted.push_back(device.placement);
  }
  for (const Function* device : devices) {
    present.push_back(placement_of(node, *device));
  }
  pci::Functions matches;
  for (const auto& index : match_devices(wanted, present)) {
    matches.push_back(index ? devices[*index] : nullptr);
  }
  return matches;
}

std::optional<std::string> known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> value_in(const std::map<std::string, std::string>& values,
                                    const std::string& key) {
  return values.contains(key) ? std::optional(values.at(key)) : std::nullopt;
}

class ProfileComparison {
public:
  ProfileComparison(const Node& node, const Profile& profile)
      : m_node(node), m_profile(profile), m_now(capture_profile(node, true)) {}

  void run(Date date) {
    for (const auto& [key, value] : m_profile.host) {
      expect({.subject = "the host",
              .property = key,
              .expected = value,
              .observed = key == "serial" && m_node.redacted ? std::nullopt : value_in(m_now.host, key)});
    }
    if (m_profile.devices) {
      compare_devices();
    }
    for (const auto& [from, to] : required_pairs(m_profile, m_node)) {
      const DriverPair* pair = m_node.driver.pair_of(from->address, to->address);
      const DriverPair said = pair != nullptr ? *pair : DriverPair{};
      const auto& status = said.read != P2pStatus::ok ? said.read : said.write;
      expect({Gate::driver, fmt::format("{} to {}", m_node.short_name(*from), m_node.short_name(*to)),
              from->address, "p2p", "OK", status ? known(std::string(to_string(*status))) : std::nullopt});
    }
    if (m_profile.cuda_devices && m_now.cuda_devices) {
      expect({Gate::driver,
              "the host",
              {},
              "cuda_devices",
              std::to_string(*m_profile.cuda_devices),
              std::to_string(*m_now.cuda_devices)});
    }
    report_mismatches();
    report_staleness(date);
  }

  std::vector<Expectation> expectations;
  std::map<Gate, Findings> findings;

private:
  void expect(Expectation expectation) {
    m_compared.push_back(expectation);
    expectations.push_back(std::move(expectation));
  }

  void add_device_finding(const char* id, Severity severity, const Placement& device, std::string summary,
                          const std::string& expected, const std::string& observed, std::string advice) {
    expectations.push_back({Gate::platform, describe(device), device.address, "place", expected,
                            known(severity == Severity::unknown ? "" : observed)});
    findings[Gate::platform].push_back(
        {.id = id,
         .severity = severity,
         .subjects = device.address ? std::vector{*device.address} : std::vector<pci::Address>{},
         .summary = std::move(summary),
         .expected = expected,
         .observed = observed,
         .evidence = {fmt::format("profile {}, against {} on the bus", m_profile.name,
                                  count_of(m_node.tree.functions.size(), "function"))},
         .advice = std::move(advice)});
  }

  static std::string place_of(const Placement& device) {
    std::vector<std::string> parts{device.address ? device.address->str() : "",
                                   device.position.empty() ? "" : "position " + device.position,
                                   device.slot.empty() ? "" : "slot " + device.slot};
    std::erase(parts, "");
    return parts.empty() ? "present" : join(parts, ", ");
  }

  void compare_device(const ProfileDevice& wanted, const Function& function) {
    const Placement& before = wanted.placement;
    const Placement now = placement_of(m_node, function);
    const auto differs = [](const std::string& a, const std::string& b) {
      return !a.empty() && !b.empty() && a != b;
    };
    const bool reseated = differs(before.slot, now.slot) || differs(before.position, now.position);
    if (reseated || (before.address && before.address != now.address)) {
      add_device_finding("device-moved", m_profile.pinned ? Severity::fail : Severity::warn, now,
                         fmt::format("The {} is now at {}{}.", describe(before), *now.address,
                                     reseated ? ", in another place" : ": the buses were renumbered"),
                         place_of(before), place_of(now),
                         "Update whatever names it by address: VM definitions, udev rules, boot parameters. "
                         "If the move is meant, capture the profile again.");
    } else {
      expectations.push_back(
          {Gate::platform, describe(now), now.address, "place", place_of(before), place_of(before)});
    }
    const auto subject = m_node.short_name(function);
    if (before.id && before.id != now.id) {
      expect({Gate::platform, subject, now.address, "id", before.id->str(),
              now.id ? known(now.id->str()) : std::nullopt});
    }
    for (const auto& [kind, value] : before.identity) {
      expect({kind == "uuid" ? Gate::driver : Gate::platform, subject, now.address, kind, value,
              m_node.redacted ? std::nullopt : value_in(now.identity, kind)});
    }
    if (!function.lost) {
      const Traits traits = traits_of(m_node, function);
      for (const auto& [key, value] : wanted.traits) {
        expect({find_property(&Property::profile_key, key)->gate, subject, now.address, key, value,
                value_in(traits, key)});
      }
    }
  }

  void compare_devices() {
    const auto matches = match_profile(m_profile, m_node);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const Placement& wanted = (*m_profile.devices)[i].placement;
      if (matches[i] != nullptr) {
        compare_device((*m_profile.devices)[i], *matches[i]);
      } else {
        const bool whole = would_list(m_node, wanted);
        add_device_finding(
            "device-missing", whole ? Severity::fail : Severity::unknown, wanted,
            fmt::format("The {} {}.", describe(wanted),
                        whole ? "is missing" : "is not in the input, which may list only some devices"),
            place_of(wanted), "not on the bus",
            "If a firmware setting was just changed, undo it: Above 4G Decoding, Resizable BAR and "
            "bifurcation can each cost a device. Otherwise reseat it.");
      }
    }
    for (const Function* function : tracked_devices(m_node)) {
      // Deleting every drive, say, from the profile means that drives are not checked.
      const bool role_is_listed = std::ranges::any_of(
          *m_profile.devices, [&](const auto& device) { return device.placement.role == function->role; });
      if (role_is_listed && std::ranges::count(matches, function) == 0) {
        const Placement now = placement_of(m_node, *function);
        add_device_finding("device-unexpected",
                           function->role == pci::Role::gpu || m_profile.pinned ? Severity::fail
                                                                                : Severity::warn,
                           now, fmt::format("The {} is not in the profile.", describe(now)), "no such device",
                           place_of(now), "Remove it, or add it to the profile.");
      }
    }
  }

  // One finding for each property and pair of values, however many devices share it.
  void report_mismatches() {
    std::map<std::tuple<Gate, std::string, std::string, std::optional<std::string>>,
             std::vector<const Expectation*>>
        groups;
    for (const Expectation& entry : m_compared) {
      if (!entry.observed) {
        groups[{entry.gate, "", "", std::nullopt}].push_back(&entry);
      } else if (!entry.met()) {
        groups[{entry.gate, entry.property, entry.expected, entry.observed}].push_back(&entry);
      }
    }
    for (const auto& [key, entries] : groups) {
      const auto& [gate, property, expected, observed] = key;
      std::set<pci::Address> subjects;
      std::set<std::string> properties;
      std::vector<std::string> names;
      Finding finding{.id = observed ? "profile-mismatch" : "evidence-missing",
                      .severity = observed ? Severity::fail : Severity::unknown};
      for (const Expectation* entry : entries) {
        if (entry->address) {
          subjects.insert(*entry->address);
        }
        names.push_back(entry->subject);
        properties.insert(entry->property);
        finding.evidence.push_back(fmt::format("{}: {} should be {}, and is {}", entry->subject,
                                               entry->property, entry->expected,
                                               observed.value_or("not seen")));
      }
      finding.subjects = {subjects.begin(), subjects.end()};
      finding.summary = observed ? fmt::format("{} of {} is {}, and the profile wants {}.", property,
                                               join_some(names), *observed, expected)
                                 : fmt::format("Could not see what the profile asks about: {}.",
                                               join_some({properties.begin(), properties.end()}, 6));
      finding.expected = observed ? expected : "evidence for every expectation";
      finding.observed = observed.value_or(fmt::format("{} not seen", entries.size()));
      finding.advice = observed ? "`gpuvet diff` against a good node's bundle shows what else differs. If "
                                  "the change is meant, edit the profile."
                                : "Run gpuvet as root on the machine, with its driver working.";
      findings[gate].push_back(std::move(finding));
    }
  }

  void report_staleness(Date date) {
    std::vector<std::string> expected;
    std::vector<std::string> observed;
    std::vector<std::string> reasons;
    if (m_profile.review_by && *m_profile.review_by < date) {
      expected.push_back("a review by " + format_date(*m_profile.review_by));
      observed.push_back("today is " + format_date(date));
      reasons.push_back("its review was due on " + format_date(*m_profile.review_by));
    }
    for (const auto& [key, value] : m_profile.versions) {
      const auto now = value_in(m_now.versions, key);
      expectations.push_back({key == "bios" || key == "kernel" ? Gate::platform : Gate::driver,
                              "the host",
                              {},
                              key,
                              value,
                              now});
      if (now && now != value) {
        expected.push_back(fmt::format("{} {}", key, value));
        observed.push_back(fmt::format("{} {}", key, *now));
        reasons.push_back(fmt::format("it was made on {} {}", key, value));
      }
    }
    if (!reasons.empty()) {
      findings[Gate::platform].push_back(
          {.id = "profile-stale",
           .summary = fmt::format("The profile is stale: {}.", join_some(reasons)),
           .expected = join(expected, ", "),
           .observed = join(observed, ", "),
           .evidence = reasons,
           .advice = "Verify one node on these versions, and capture the profile again."});
    }
  }

  const Node& m_node;
  const Profile& m_profile;
  Profile m_now;
  std::vector<Expectation> m_compared; // those that have no finding of their own kind
};

} // namespace

Result<Profile> load_profile(const std::string& path) {
  const auto check_application = [](const Yaml& section) -> Result<> {
    TRY(application::parse_expectations(section));
    return {};
  };
  return read_profile(path, {find_topic, check_application});
}

std::vector<std::pair<const Function*, const Function*>> required_pairs(const Profile& profile,
                                                                        const Node& node) {
  const auto matches = match_profile(profile, node);
  pci::Functions gpus;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if ((*profile.devices)[i].placement.role == pci::Role::gpu) {
      gpus.push_back(matches[i] != nullptr && !matches[i]->lost ? matches[i] : nullptr);
    }
  }
  std::set<std::pair<int, int>> seen;
  std::vector<std::pair<const Function*, const Function*>> pairs;
  for (const auto& group : profile.p2p) {
    for (const int from : group) {
      for (const int to : group) {
        if (from != to && gpus.at(from) != nullptr && gpus.at(to) != nullptr &&
            seen.emplace(from, to).second) {
          pairs.emplace_back(gpus[from], gpus[to]);
        }
      }
    }
  }
  return pairs;
}

void hold_against_profile(const Node& node, const Profile& profile, Date date, Verdict& verdict) {
  ProfileComparison comparison(node, profile);
  comparison.run(date);
  ProfileOutcome outcome{
      profile.name, profile.revision,   profile.owners,   std::move(comparison.expectations),
      {},           profile.severities, node.host.boot_id};
  for (const Waiver& waiver : profile.waivers) {
    if (waiver.expires >= date) {
      outcome.waivers.push_back(waiver);
      continue;
    }
    comparison.findings[Gate::platform].push_back(
        {.id = "waiver-expired",
         .subjects = waiver.devices,
         .summary =
             fmt::format("The waiver for {} expired on {}.", waiver.finding, format_date(waiver.expires)),
         .expected = "a waiver that is in date",
         .observed = "today is " + format_date(date),
         .evidence = {"its reason: " + waiver.reason},
         .advice = "Fix the cause and remove the waiver, or renew it."});
  }
  verdict.set_profile(std::move(outcome));
  for (auto& [gate, findings] : comparison.findings) {
    verdict.add(gate, "profile", std::move(findings));
  }
}

} // namespace gpuvet
