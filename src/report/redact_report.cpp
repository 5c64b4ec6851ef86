#include "report/redact_report.hpp"

#include "evidence/bundle/redact.hpp"
#include "input/privacy/job_output.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet {
namespace {

class ReportRedaction {
public:
  explicit ReportRedaction(Pseudonyms pseudonyms) : m_pseudonyms(std::move(pseudonyms)) {}

  // Pasted text has no evidence to learn from.
  void learn(const Node& node, const Verdict& verdict) {
    m_pseudonyms.learn("host", node.host.name);
    m_pseudonyms.learn("serial", node.host.serial);
    for (const auto& [address, function] : node.tree.functions) {
      m_pseudonyms.learn("serial", function.serial);
      m_pseudonyms.learn("serial", function.unit_serial);
    }
    if (node.measurements.active) {
      m_pseudonyms.learn("host", node.measurements.active->host);
    }
    for (const Finding& finding : verdict.findings()) {
      m_pseudonyms.learn_from(join(finding.evidence, "\n"));
    }
  }

  // A pinned profile names another node as well as this one.
  void learn(const Profile& profile) {
    if (profile.pinned) {
      m_pseudonyms.learn("host", profile.name);
    }
    if (const auto serial = profile.host.find("serial"); serial != profile.host.end()) {
      m_pseudonyms.learn("serial", serial->second);
    }
    for (const ProfileDevice& device : profile.devices.value_or(std::vector<ProfileDevice>{})) {
      for (const auto& [kind, value] : device.placement.identity) {
        m_pseudonyms.learn("serial", kind.ends_with("serial") ? value : "");
      }
    }
  }

  void redact(Node& node) const {
    node.redacted = true;
    replace("host", node.host.name);
    if (node.host.command_line) {
      scrub(*node.host.command_line);
    }
    for (auto& [address, function] : node.tree.functions) {
      scrub(function.uuid);
      for (std::string& name : function.interfaces) {
        name = m_pseudonyms.scrub_values(name);
      }
    }
    if (node.measurements.active) {
      auto results = *node.measurements.active;
      redact(results);
      node.measurements.active = std::make_shared<active::Results>(std::move(results));
    }
  }

  void redact(Finding& finding) const {
    for (std::string* text :
         {&finding.summary, &finding.expected, &finding.observed, &finding.advice, &finding.brief}) {
      scrub(*text);
    }
    for (std::string& line : finding.evidence) {
      scrub(line);
    }
    if (finding.waiver) {
      scrub(finding.waiver->reason);
    }
  }

  void redact(ProfileOutcome& profile) const {
    scrub(profile.name);
    for (auto& [gate, owner] : profile.owners) {
      replace("user", owner);
    }
    for (Waiver& waiver : profile.waivers) {
      scrub(waiver.reason);
    }
    for (Expectation& entry : profile.expectations) {
      entry.subject = m_pseudonyms.scrub_values(entry.subject);
      entry.expected = m_pseudonyms.scrub_values(entry.expected);
      if (entry.observed) {
        entry.observed = m_pseudonyms.scrub_values(*entry.observed);
      }
    }
  }

private:
  std::string scrubbed(std::string_view text) const {
    return m_pseudonyms.scrub_prose(shown_urls(text, Keep::judged));
  }

  void scrub(std::string& text) const { text = scrubbed(text); }

  void replace(std::string_view kind, std::string& name) const {
    name = std::string(trim(m_pseudonyms.replace_whole(kind, name)));
  }

  void redact(active::Results& results) const {
    replace("host", results.host);
    results.boot_id.clear();
    rewrite_quoted_texts(results, [&](std::string_view text) { return scrubbed(text); });
    for (active::DeviceResult& device : results.devices) {
      scrub(device.uuid);
      for (std::string& uuid : device.visible) {
        scrub(uuid);
      }
    }
    if (results.soak) {
      for (active::SoakedDevice& device : results.soak->devices) {
        scrub(device.uuid);
      }
    }
    for (active::GpuResult& gpu : results.gpus) {
      scrub(gpu.uuid);
    }
    for (active::TestStop& stop : results.stops) {
      scrub(stop.step);
    }
  }

  Pseudonyms m_pseudonyms;
};

} // namespace

Result<> redact_report(Snapshot& snapshot, Verdict& verdict, const std::optional<Profile>& profile,
                       const Root& root) {
  Node& node = snapshot.node;
  ReportRedaction redaction(TRY(pseudonyms_for(snapshot.evidence, root)));
  redaction.learn(node, verdict);
  if (profile) {
    redaction.learn(*profile);
  }
  redaction.redact(node);
  verdict.reword([&](Finding& finding) { redaction.redact(finding); });
  if (auto outcome = verdict.profile()) {
    redaction.redact(*outcome);
    verdict.set_profile(std::move(*outcome));
  }
  return {};
}

} // namespace gpuvet
