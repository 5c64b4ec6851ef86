#include "fleet/observation_json.hpp"

namespace gpuvet::fleet {
namespace {

ObservedDevice observed_device_in(const Json& entry) {
  // Field by field, because GCC 12 destroys a nested aggregate twice when a later initialiser throws.
  ObservedDevice device;
  device.placement.id = pci::parse_device_id(text_in(entry, "id"));
  device.placement.address = read_field(entry, "bdf", address_in);
  device.placement.position = text_in(entry, "position");
  device.placement.slot = text_in(entry, "slot");
  device.name = text_in(entry, "name");
  device.traits = object_in(entry, "traits").get<Traits>();
  device.lost = field_in<bool>(entry, "lost");
  const auto role = tracked_role_named(text_in(entry, "role"));
  if (!role) {
    reject_field("role", "expected gpu, nic, nvme or nvswitch");
  }
  device.placement.role = *role;
  return device;
}

std::map<std::string, std::string> host_texts_in(const Json& report,
                                                 std::initializer_list<const char*> keys) {
  std::map<std::string, std::string> values;
  for (const char* key : keys) {
    if (auto text = optional_text_in(object_in(report, "host"), key); !text.empty()) {
      values[key] = std::move(text);
    }
  }
  return values;
}

} // namespace

pci::Address address_in(const Json& value) {
  const auto address = pci::parse_address(value.get<std::string>());
  if (!address) {
    reject_value("expected a PCI address");
  }
  return *address;
}

Json observation_json(const Observation& seen) {
  std::map<pci::Address, std::map<std::string, std::string>> peers;
  for (const auto& [ends, status] : seen.p2p) {
    peers[ends.first][ends.second.str()] = status;
  }
  Json devices = Json::array();
  for (const ObservedDevice& device : seen.devices) {
    const Placement& placement = device.placement;
    devices.push_back({{"name", device.name},
                       {"role", to_string(placement.role)},
                       {"id", placement.id ? Json(placement.id->str()) : Json()},
                       {"bdf", placement.address->str()},
                       {"position", or_null(placement.position)},
                       {"slot", or_null(placement.slot)},
                       {"lost", device.lost},
                       {"traits", device.traits},
                       {"p2p", peers[*placement.address]}});
  }
  return {{"listed", seen.listed},
          {"whole", seen.whole},
          {"functions", seen.functions},
          {"cuda_devices", or_null(seen.cuda_devices)},
          {"gpudirect_rdma", or_null(seen.gpudirect_rdma)},
          {"versions", seen.versions},
          {"devices", std::move(devices)}};
}

Observation observation_in(const Json& report) {
  // A report has no boot id, so a waiver that needs one covers nothing.
  Observation seen{.host = host_texts_in(report, {"model", "board", "board_revision"}),
                   .versions = host_texts_in(report, {"bios", "kernel", "driver"}),
                   .boot = "not in the report"};
  if (!report.contains("observed")) {
    return seen;
  }
  const Json& observed = object_in(report, "observed");
  seen.listed = field_in<bool>(observed, "listed");
  seen.whole = field_in<bool>(observed, "whole");
  seen.functions = field_in<std::size_t>(observed, "functions");
  seen.cuda_devices = nullable_in<int>(observed, "cuda_devices");
  seen.gpudirect_rdma = nullable_in<std::string>(observed, "gpudirect_rdma");
  if (observed.contains("versions")) {
    seen.versions.merge(field_in<std::map<std::string, std::string>>(observed, "versions"));
  }
  for (const Json& entry : list_in(observed, "devices")) {
    const pci::Address from = *seen.devices.emplace_back(observed_device_in(entry)).placement.address;
    for (const auto& [to, status] : field_in<std::map<std::string, std::string>>(entry, "p2p")) {
      seen.p2p[{from, address_in(to)}] = status;
    }
  }
  return seen;
}

Node mig_modes_in(const Json& report) {
  const auto unlisted = [] {
    return failure(Error::Kind::not_collected, "a report has no MIG instances; use a bundle");
  };
  Node node;
  std::vector<MigGpu> gpus;
  for (const Json& entry : list_in(report, "gpus")) {
    pci::Function& function = node.tree.ensure(read_field(entry, "bdf", address_in));
    function.role = pci::Role::gpu;
    function.gpu_index = field_in<int>(entry, "index");
    function.uuid = text_in(entry, "uuid");
    const auto id = pci::parse_device_id(text_in(entry, "id"));
    if (id) {
      function.vendor = id->vendor;
      function.device = id->device;
    }
    MigGpu gpu{.address = function.address,
               .id = id,
               .mode = failure(Error::Kind::absent, "the report shows no MIG mode"),
               .profiles = unlisted(),
               .instances = unlisted(),
               .devices = unlisted()};
    if (entry.contains("mig") && !entry.at("mig").is_null()) {
      const bool enabled = field_in<bool>(entry, "mig");
      gpu.mode = MigMode{enabled, enabled};
    }
    gpus.push_back(std::move(gpu));
  }
  node.mig.gpus = std::move(gpus);
  return node;
}

} // namespace gpuvet::fleet
