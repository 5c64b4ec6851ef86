#pragma once

#include "evidence/collect_mig.hpp"
#include "model/node.hpp"

namespace gpuvet {

// A model, and beside it the evidence that it was decoded from, for whoever saves or redacts that.
struct Snapshot {
  Node node;
  Evidence evidence;                              // empty for pasted text
  std::map<std::string, std::string> attachments; // for its bundle
};

// The model of a live machine or its bundle.
Node decode_evidence(const Evidence& evidence, Source source);
Snapshot decode_live(Evidence evidence, const Root& root);
// A node with nothing but the driver's GPUs, which is far quicker to read than the whole machine. They have
// no gpu_index, since that counts the other GPUs too.
Node load_mig_node(const Root& root, Duration timeout, MigDetail detail);

// The steps, which pasted text shares: a bug report holds copies of some of the same files.
void decode_sysfs(const Evidence& evidence, Node& node);
void decode_host(const Evidence& evidence, Node& node);
void decode_settings(const Evidence& evidence, Node& node);
void decode_users(const Evidence& evidence, Node& node);
MigState decode_mig(const Evidence& evidence);
// What the next load would get: modprobe.d in modprobe's order, then the kernel's command line.
ModuleOptions find_stored_options(const Evidence& evidence);
// Fills the holes from the log, and draws what follows from the whole: roles, IOMMU modes, missing BARs.
void complete_node(Node& node);

// The steps of a change read these files again, just before and after they write.
KernelModules parse_modules(std::string_view list);
OpenFiles parse_open_files(std::string_view lines);
std::string parse_driver_override(const std::string& text);
// From /proc/driver/nvidia/params, which shows what was passed, not what took effect.
ModuleOptions parse_loaded_options(std::string_view params);

// Counts further devices as GPUs.
Result<> add_named_gpus(Node& node, const std::vector<std::string>& selectors);

} // namespace gpuvet
