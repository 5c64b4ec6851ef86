#include "node/decode.hpp"

#include "evidence/paths.hpp"
#include "node/bundled.hpp"
#include "node/driver/decode_driver.hpp"
#include "node/log/log_reader.hpp"

namespace gpuvet {
namespace {

Result<KernelLog> decode_kmsg(const Reading& records) {
  if (!records) {
    return Failure(records.error());
  }
  LogReader reader;
  for (const auto line : split_lines(*records)) {
    if (!line.starts_with(' ')) { // An indented line holds the record's key-value data.
      reader.read(line);
    }
  }
  return decode_kernel_log(reader.messages());
}

} // namespace

Node decode_evidence(Evidence collected, Source source) {
  Node node{.source = source, .evidence = std::make_shared<Evidence>(std::move(collected))};
  const Evidence& evidence = *node.evidence;
  node.log = decode_kmsg(evidence.get(paths::k_kernel_log));
  decode_sysfs(evidence, node);
  decode_host(evidence, node);
  decode_driver(evidence, node);
  decode_firmware_settings(evidence, node);
  node.mig = decode_mig(evidence);
  complete_node(node);
  return node;
}

} // namespace gpuvet
