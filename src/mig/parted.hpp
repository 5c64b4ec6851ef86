#pragma once

#include "mig/section.hpp"

#include <map>

// The files of NVIDIA's mig-parted.
namespace gpuvet::mig::parted {

// What its files choose a GPU by. Their indices count the GPUs that the driver knows, in address order.
struct Gpu {
  std::string address;
  std::string uuid;
  std::uint32_t id = 0; // device << 16 | vendor
  std::uint32_t subsystem = 0;
  bool has_mig = false;
  Profiles profiles;
};

bool is_config(const Yaml& document);
bool is_checkpoint(const Yaml& document);

// One label of a config file, with an entry for each GPU that it covers. With one label, `label` may be
// empty.
Result<Section> read_config(const Yaml& document, const std::string& label, const std::vector<Gpu>& gpus);
Result<Section> read_checkpoint(const Yaml& document, const std::vector<Gpu>& gpus);

// A config file with one label. `layouts` has an item for each GPU, which is empty where MIG is off.
std::string write_config(const std::string& label, const std::vector<Gpu>& gpus,
                         const std::vector<std::optional<Layout>>& layouts);

struct Hook {
  std::string command;
  std::vector<std::string> arguments;
  std::map<std::string, std::string> environment;
  std::string folder;
};

// By name: apply-start, pre-apply-mode, pre-apply-config and apply-exit.
using Hooks = std::map<std::string, std::vector<Hook>>;

Result<Hooks> read_hooks(const Yaml& document);

} // namespace gpuvet::mig::parted
