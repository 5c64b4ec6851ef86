#include "input/decode.hpp"

#include "base/scanner.hpp"
#include "evidence/collect_changes.hpp"
#include "evidence/paths.hpp"
#include "input/bundled.hpp"
#include "input/decode_passthrough.hpp"
#include "input/devices/decode_devices.hpp"
#include "input/driver/decode_driver.hpp"
#include "input/log/decode_records.hpp"

namespace gpuvet {
namespace {

std::vector<OpenChange> decode_open_changes(const Evidence& evidence) {
  std::vector<OpenChange> changes;
  const auto lines = evidence.text(paths::k_changing) + '\n' + evidence.text(paths::k_unfinished_changes);
  for (const auto line : split_lines(lines)) {
    const auto id = Scanner(line).decimal<int>();
    if (id && std::ranges::count(changes, *id, &OpenChange::id) == 0) {
      changes.push_back({*id, line.ends_with(k_running_word)});
    }
  }
  return changes;
}

std::vector<Gap> decode_failed_readings(const Evidence& evidence) {
  std::vector<Gap> failed;
  for (const auto& [path, reading] : evidence.entries()) {
    if (!reading && !reading.is(Error::Kind::absent) && !reading.is(Error::Kind::not_collected) &&
        (path.starts_with("/nvml/") || path.starts_with("/sys/"))) {
      failed.push_back({path, reading.error()});
    }
  }
  return failed;
}

} // namespace

Node decode_evidence(const Evidence& evidence, Source source) {
  Node node{.source = source};
  decode_log_records(evidence, node);
  decode_sysfs(evidence, node);
  decode_host(evidence, node);
  node.host.open_changes = decode_open_changes(evidence);
  decode_driver(evidence, node);
  decode_firmware_settings(evidence, node);
  node.mig = decode_mig(evidence);
  complete_node(node);
  decode_rdma_nics(evidence, node);
  decode_gpus_in_sysfs(evidence, node);
  decode_settings(evidence, node);
  decode_users(evidence, node);
  decode_passthrough(evidence, node);
  node.failed_readings = decode_failed_readings(evidence);
  return node;
}

Snapshot decode_live(Evidence evidence, const Root& root) {
  Node node = decode_evidence(evidence, Source::live);
  node.simulated = root.simulated();
  return {std::move(node), std::move(evidence)};
}

} // namespace gpuvet
