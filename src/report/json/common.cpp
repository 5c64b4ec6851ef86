#include "report/json/common.hpp"

#include "pci/address_space.hpp"
#include "report/p2p_report.hpp"

namespace gpuvet {

Json addresses_json(const pci::Functions& functions) {
  return pci::addresses_of(functions);
}

Json finding_json(const Finding& finding) {
  return {{"id", finding.id},
          {"gate", to_string(finding.gate)},
          {"severity", to_string(finding.severity)},
          {"subjects", finding.subjects},
          {"summary", finding.summary},
          {"expected", finding.expected},
          {"observed", finding.observed},
          {"evidence", finding.evidence},
          {"advice", finding.advice},
          {"codes", finding.codes},
          {"caused_by", or_null(finding.caused_by)},
          {"waiver", finding.waiver ? Json{{"reason", finding.waiver->reason},
                                           {"expires", format_date(finding.waiver->expires)}}
                                    : Json()}};
}

Json host_json(const Node& node) {
  const Host& host = node.host;
  const auto high = pci::high_mmio(node.tree);
  return {{"name", or_null(host.name)},
          {"model", or_null(host.model)},
          {"board", or_null(host.board)},
          {"bios", or_null(host.bios)},
          {"kernel", or_null(host.kernel)},
          {"driver", or_null(node.driver.module_version)},
          {"driver_module", module_json(node.driver.nvidia_module)},
          {"cuda", or_null(node.driver.cuda_version)},
          {"board_revision", or_null(host.board_revision)},
          {"command_line", or_null(host.command_line)},
          {"role", host.role == HostRole::unknown ? Json() : Json(to_string(host.role))},
          {"container", node.source == Source::text ? Json() : Json(host.in_container)},
          {"lockdown", or_null(host.lockdown)},
          {"high_mmio", high == pci::HighMmio::unknown ? Json() : Json(to_string(high))}};
}

Json with_properties(Json json, Property::List list, const Node& node, const pci::Function& function) {
  for (const Property& row : properties()) {
    if (row.list == list) {
      const auto value = row.read(node, function);
      json[std::string(row.id)] =
          value ? std::visit([](const auto& held) { return Json(held); }, *value) : Json();
    }
  }
  return json;
}

void pci::to_json(Json& json, const Address& address) {
  json = address.str();
}

void pci::to_json(Json& json, const DeviceId& id) {
  json = id.str();
}

// An address can pass 2^53, where many JSON readers round, so it is a string.
void pci::to_json(Json& json, const Range& range) {
  json = {{"start", fmt::format("{:#x}", range.start)}, {"size", range.size}};
}

void pci::to_json(Json& json, const Bar& bar) {
  json = {{"index", bar.index},
          {"size", or_null(bar.size)},
          {"prefetchable", bar.prefetchable},
          {"assigned", bar.start.has_value()},
          {"bits", bar.wide ? 64 : 32},
          {"start", bar.start ? Json(fmt::format("{:#x}", *bar.start)) : Json()}};
}

} // namespace gpuvet
