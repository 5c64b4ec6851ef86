#include "input/bundled.hpp"

#include "base/clean_text.hpp"
#include "base/dates.hpp"
#include "base/json.hpp"
#include "base/version.hpp"
#include "evidence/bundle/redact.hpp"
#include "evidence/paths.hpp"
#include "input/privacy/withhold.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet {

Bundle bundle_of(const Snapshot& snapshot) {
  const Node& node = snapshot.node;
  return {.evidence = shown_evidence(snapshot.evidence, Keep::harmless),
          .provenance = {{"time", format_time(std::chrono::system_clock::now())},
                         {"host", node.host.name},
                         {"boot_id", node.host.boot_id},
                         {"board", node.host.board},
                         {"bios", node.host.bios},
                         {"kernel", node.host.kernel},
                         {"driver", node.driver.module_version},
                         {"cuda", node.driver.cuda_version},
                         {"nccl", node.host.nccl_version},
                         {"gpuvet", std::string(program_version())},
                         {"commit", std::string(program_commit())},
                         {"owner", ""},
                         {"ticket", ""}},
          .attachments = snapshot.attachments,
          .simulated = node.simulated};
}

Result<Bundle> redact(const Bundle& bundle, const Root& root) {
  // In this order, a name is learnt even from a line that is then left out.
  Bundle redacted = TRY(replace_identifiers(bundle, root));
  redacted.evidence = shown_evidence(redacted.evidence, Keep::judged);
  for (auto& [name, content] : redacted.attachments) {
    content = TRY(shown_attachment(content, Keep::judged).within(name));
  }
  return redacted;
}

Node decode_bundle(const Bundle& bundle) {
  Node node = decode_evidence(bundle.evidence, Source::bundle);
  node.simulated = bundle.simulated;
  node.redacted = bundle.redacted;
  for (const auto& [name, content] : bundle.attachments) {
    read_redfish_settings(clean_text(content).value_or(""), node);
  }
  return node;
}

void decode_firmware_settings(const Evidence& evidence, Node& node) {
  const auto& entries = evidence.entries();
  for (auto at = entries.lower_bound(paths::k_firmware_attributes);
       at != entries.end() && at->first.starts_with(paths::k_firmware_attributes); ++at) {
    if (at->second && at->first.ends_with("/current_value")) {
      const auto name = base_name(before(at->first, "/current_value"));
      node.firmware_settings[std::string(name)] = shown_setting(name, trim(*at->second));
    }
  }
}

bool read_redfish_settings(std::string_view text, Node& node) {
  const auto json = contains(text, "\"Attributes\"") ? clean_document(text).value_or("") : "";
  const auto document = json.empty() ? Json() : parse_json(json).value_or(Json());
  const auto attributes = document.find("Attributes");
  if (attributes == document.end() || !attributes->is_object()) {
    return false;
  }
  for (const auto& [name, value] : attributes->items()) {
    node.firmware_settings[name] =
        shown_setting(name, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return true;
}

} // namespace gpuvet
