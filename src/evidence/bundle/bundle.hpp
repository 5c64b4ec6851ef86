#pragma once

#include "base/tar.hpp"
#include "evidence/evidence.hpp"

#include <map>
#include <string>

namespace gpuvet {

// A machine's raw evidence, with where and when it was taken. docs/bundles.md has the format.
struct Bundle {
  Evidence evidence;
  // By name: time, host, boot_id, board, bios, kernel, driver, cuda, nccl, gpuvet, commit, owner, ticket.
  std::map<std::string, std::string> provenance;
  std::map<std::string, std::string> attachments; // by file name
  bool simulated = false;
  bool redacted = false;
};

// A .tar.gz that any tar opens.
Result<std::string> pack_bundle(const Bundle& bundle);
// Mode 0600. A failure leaves an earlier file as it was.
Result<> save_bundle(const Bundle& bundle, const std::string& path);

bool holds_bundle(const Archive& files);
// Checks every checksum.
Result<Bundle> open_bundle(const Archive& files);

} // namespace gpuvet
