#include "gates/application/expectations.hpp"
#include "gates/catalogue.hpp"
#include "gates/profile/mismatches.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

std::optional<std::string> known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string> value_in(const std::map<std::string, std::string>& values,
                                    const std::string& key) {
  return values.contains(key) ? std::optional(values.at(key)) : std::nullopt;
}

class ProfileComparison {
public:
  ProfileComparison(const Observation& seen, const Profile& profile) : m_seen(seen), m_profile(profile) {}

  void run(Date date) {
    compare_host();
    if (m_profile.devices) {
      compare_devices();
      compare_p2p();
    }
    for (Finding& finding : mismatch_findings(m_compared)) {
      findings[finding.gate].push_back(std::move(finding));
    }
    if (auto stale = staleness_finding(m_profile, m_seen, date)) {
      findings[Gate::platform].push_back(std::move(*stale));
    }
  }

  std::vector<Expectation> expectations;
  std::map<Gate, Findings> findings;

private:
  void expect(Expectation expectation) {
    m_compared.push_back(expectation);
    expectations.push_back(std::move(expectation));
  }

  void compare_host() {
    const auto of_host = [](const std::string& key, const std::string& property, const std::string& expected,
                            std::optional<std::string> observed) {
      const bool is_drivers = key == "driver" || key == "module" || key == "srcversion" ||
                              key == "cuda_devices" || key == "gpudirect_rdma";
      return Expectation{is_drivers ? Gate::driver : Gate::platform,
                         "the host",
                         {},
                         property,
                         expected,
                         std::move(observed)};
    };
    for (const auto& [key, value] : m_profile.host) {
      expect(of_host(key, key, value,
                     key == "serial" && m_seen.redacted ? std::nullopt : value_in(m_seen.host, key)));
    }
    for (const auto& [key, value] : m_profile.versions) {
      expectations.push_back(of_host(key, key, value, value_in(m_seen.versions, key)));
    }
    for (const auto& [key, value] : m_profile.min_versions) {
      expect(with_floor(of_host(key, "min_versions." + key, value, value_in(m_seen.versions, key)),
                        Property::Unit::version));
    }
    if (m_profile.cuda_devices && m_seen.cuda_devices) {
      expect(of_host("cuda_devices", "cuda_devices", std::to_string(*m_profile.cuda_devices),
                     std::to_string(*m_seen.cuda_devices)));
    }
    if (m_profile.gpudirect_rdma) {
      expect(of_host("gpudirect_rdma", "gpudirect_rdma", k_gpudirect_possible, m_seen.gpudirect_rdma));
    }
  }

  void compare_p2p() {
    const auto gpus = match_profile_gpus(m_profile, m_seen);
    for (const auto& [first, second] : required_pairs(m_profile)) {
      const ObservedDevice* from = gpus.at(static_cast<std::size_t>(first));
      const ObservedDevice* to = gpus.at(static_cast<std::size_t>(second));
      if (from != nullptr && to != nullptr) {
        const auto status = m_seen.p2p.find({*from->placement.address, *to->placement.address});
        expect({Gate::driver, fmt::format("{} to {}", from->name, to->name), from->placement.address, "p2p",
                "OK", status != m_seen.p2p.end() ? known(status->second) : std::nullopt});
      }
    }
  }

  void compare_traits(const Traits& wanted, const ObservedDevice& device) {
    const auto driver = value_in(device.traits, "driver");
    const bool lacks_driver = driver && wanted.contains("driver") && driver != to_lower(wanted.at("driver"));
    for (const auto& [key, value] : wanted) {
      const Property& row = *find_property(&Property::profile_key, key);
      Expectation entry{row.gate, device.name, device.placement.address,
                        key,      value,       value_in(device.traits, key)};
      if (row.is_floor()) {
        entry = with_floor(std::move(entry), row.unit);
      }
      // Only its driver tells these, and that the driver is missing says enough.
      const bool is_hidden = lacks_driver && (row.unit == Property::Unit::gigabits ||
                                              (!entry.observed && (row.is_floor() || key == "model")));
      is_hidden ? expectations.push_back(std::move(entry)) : expect(std::move(entry));
    }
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
                                  count_of(m_seen.functions, "function"))},
         .advice = std::move(advice)});
  }

  static std::string place_of(const Placement& device) {
    std::vector<std::string> parts{device.address ? device.address->str() : "",
                                   device.position.empty() ? "" : "position " + device.position,
                                   device.slot.empty() ? "" : "slot " + device.slot};
    std::erase(parts, "");
    return parts.empty() ? "present" : join(parts, ", ");
  }

  void compare_device(const ProfileDevice& wanted, const ObservedDevice& device) {
    const Placement& before = wanted.placement;
    const Placement& now = device.placement;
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
    const std::string& subject = device.name;
    if (before.id && before.id != now.id) {
      expect({Gate::platform, subject, now.address, "id", before.id->str(),
              now.id ? known(now.id->str()) : std::nullopt});
    }
    for (const auto& [kind, value] : before.identity) {
      expect({kind == "uuid" ? Gate::driver : Gate::platform, subject, now.address, kind, value,
              m_seen.redacted ? std::nullopt : value_in(now.identity, kind)});
    }
    if (!device.lost) {
      compare_traits(wanted.traits, device);
    }
  }

  void compare_devices() {
    const auto matches = match_profile(m_profile, m_seen);
    for (std::size_t i = 0; i < matches.size(); ++i) {
      const Placement& wanted = (*m_profile.devices)[i].placement;
      if (matches[i] != nullptr) {
        compare_device((*m_profile.devices)[i], *matches[i]);
      } else {
        const bool whole = m_seen.whole || (m_seen.reaches && m_seen.reaches(wanted));
        add_device_finding(
            "device-missing", whole ? Severity::fail : Severity::unknown, wanted,
            fmt::format("The {} {}.", describe(wanted),
                        whole ? "is missing" : "is not in the input, which may list only some devices"),
            place_of(wanted), "not on the bus",
            "If a firmware setting was just changed, undo it: Above 4G Decoding, Resizable BAR and "
            "bifurcation can each cost a device. Otherwise reseat it.");
      }
    }
    for (const ObservedDevice& present : m_seen.devices) {
      const Placement& now = present.placement;
      // Deleting every drive, say, from the profile means that drives are not checked.
      const bool role_is_listed = std::ranges::any_of(
          *m_profile.devices, [&](const auto& device) { return device.placement.role == now.role; });
      if (role_is_listed && std::ranges::count(matches, &present) == 0) {
        add_device_finding("device-unexpected",
                           now.role == pci::Role::gpu || m_profile.pinned ? Severity::fail : Severity::warn,
                           now, fmt::format("The {} is not in the profile.", describe(now)), "no such device",
                           place_of(now), "Remove it, or add it to the profile.");
      }
    }
  }

  const Observation& m_seen;
  const Profile& m_profile;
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

void hold_against_profile(const Observation& seen, const Profile& profile, Date date, Verdict& verdict) {
  ProfileComparison comparison(seen, profile);
  comparison.run(date);
  ProfileOutcome outcome{profile.name, profile.revision,   profile.owners, std::move(comparison.expectations),
                         {},           profile.severities, seen.boot};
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
