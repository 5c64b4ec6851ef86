#include "gates/log/rules.hpp"
#include "gates/platform/rules.hpp"
#include "pci/registers.hpp"

#include <algorithm>
#include <utility>

namespace gpuvet::platform {
namespace {

// Healthy links correct a few errors while they train.
constexpr std::uint64_t k_many_corrected = 100;

// The root port's notice and the source's own report tell of one error, and an excerpt may have either.
struct LoggedBusErrors {
  logs::Tally corrected;
  logs::Tally nonfatal;
  logs::Tally fatal;

  void add(const LogEvent& event) {
    logs::Tally& uncorrectable = event.fatal == true ? fatal : nonfatal;
    (event.kind == LogEvent::Kind::aer_correctable ? corrected : uncorrectable).add(event);
  }
};

std::uint64_t count_of_errors(const logs::Tally& tally) {
  return std::max(tally.main_lines, tally.secondary_lines);
}

using LoggedByDevice = std::map<std::optional<pci::Address>, LoggedBusErrors>;

LoggedByDevice logged_bus_errors(const Node& node) {
  LoggedByDevice logged;
  for (const auto kind : {LogEvent::Kind::aer_correctable, LogEvent::Kind::aer_uncorrectable}) {
    for (const LogEvent* event : node.events(kind)) {
      logged[event->device].add(*event);
    }
  }
  return logged;
}

struct CountedBusErrors {
  pci::ErrorCounts counts;
  std::vector<std::string> evidence;
};

CountedBusErrors errors_in_registers(const Node& node, const pci::Function& function) {
  CountedBusErrors errors;
  if (const auto& counts = function.errors;
      counts && counts->correctable + counts->nonfatal + counts->fatal != 0) {
    std::vector<std::string> names;
    for (const auto& [name, count] : counts->by_name) {
      names.push_back(fmt::format("{} {}", name, count));
    }
    errors = {
        *counts,
        {fmt::format("{}: {} corrected, {} non-fatal, {} fatal{}", function.address, counts->correctable,
                     counts->nonfatal, counts->fatal, names.empty() ? "" : " (" + join(names, ", ") + ")")}};
  }
  // A port goes on counting the error after the device below it has been found anew.
  if (std::ranges::any_of(node.history.faults, [&](const PastFault& fault) {
        return fault.before_rescan && fault.event.device == function.address &&
               fault.event.kind == LogEvent::Kind::aer_uncorrectable;
      })) {
    errors.counts.nonfatal += std::exchange(errors.counts.fatal, 0);
  }
  if (const auto& aer = function.aer) {
    // Probing for devices at boot leaves UnsupReq set on healthy machines.
    auto names =
        pci::bit_names(aer->uncorrectable_status & ~aer->uncorrectable_mask & ~pci::k_unsupported_request,
                       pci::k_uncorrectable_bits);
    if (!names.empty()) {
      errors.counts.nonfatal += errors.counts.nonfatal + errors.counts.fatal == 0 ? 1 : 0;
      append(names,
             pci::bit_names(aer->correctable_status & ~aer->correctable_mask, pci::k_correctable_bits));
      errors.evidence.push_back(
          fmt::format("{}: the AER status holds {}", function.address, join(names, " ")));
    }
  }
  return errors;
}

CountedBusErrors errors_at(const Node& node, const std::optional<pci::Address>& address,
                           const LoggedByDevice& by_device) {
  const pci::Function* function = address ? node.tree.find(*address) : nullptr;
  CountedBusErrors errors = function != nullptr ? errors_in_registers(node, *function) : CountedBusErrors{};
  const auto found = by_device.find(address);
  if (found == by_device.end()) {
    return errors;
  }
  const auto& [corrected, nonfatal, fatal] = found->second;
  const auto add = [&](const logs::Tally& tally, std::uint64_t& count, bool is_telling) {
    if (tally.shown != nullptr && (is_telling || count_of_errors(tally) > count)) {
      errors.evidence.push_back("log: " + tally.shown->line);
    }
    count = std::max(count, count_of_errors(tally));
  };
  add(fatal, errors.counts.fatal, true);
  // The lines around a fatal error do not say which kind it was.
  if (fatal.shown == nullptr || nonfatal.main_lines != 0) {
    add(nonfatal, errors.counts.nonfatal, true);
  }
  add(corrected, errors.counts.correctable, false);
  const DeviceHints* hints = address ? logs::hints_of(node, *address) : nullptr;
  if (hints != nullptr && !hints->errors.empty()) {
    errors.evidence.push_back(fmt::format("{}: the log names {}", *address,
                                          join({hints->errors.begin(), hints->errors.end()}, ", ")));
  }
  return errors;
}

// Errors are often counted at the other end of the link, so every port on the path is read.
std::set<std::optional<pci::Address>> watched_for_errors(const Facts& facts, const LoggedByDevice& logged) {
  const Node& node = facts.node;
  std::set<std::optional<pci::Address>> watched;
  std::set<pci::Address> of_lost_gpus;
  for (const auto& [address, function] : node.tree.functions) {
    if (function.rdma || function.role == pci::Role::nvswitch || function.role == pci::Role::gpu) {
      auto path = pci::addresses_of(node.tree.ancestors(function));
      path.push_back(address);
      // The finding of a lost GPU quotes the errors of its path.
      if (function.role == pci::Role::gpu && function.lost) {
        of_lost_gpus.insert(path.begin(), path.end());
      } else {
        watched.insert(path.begin(), path.end());
      }
    }
  }
  const logs::Relevance relevance(facts);
  for (const auto& [device, errors] : logged) {
    if (!device || (relevance.of(device) != logs::Relevance::Answer::no && !of_lost_gpus.contains(*device))) {
      watched.insert(device);
    }
  }
  return watched;
}

// The GPUs whose drivers were told of an error at one of `places`, and could not recover.
std::set<pci::Address> unrecovered_gpus(const Node& node, const std::set<pci::Address>& places) {
  std::set<pci::Address> gpus;
  if (node.log) {
    for (const auto& [address, hints] : node.log->hints) {
      if (hints.unrecovered && hints.role == pci::Role::gpu &&
          (places.contains(address) || (hints.reporter && places.contains(*hints.reporter)))) {
        gpus.insert(address);
      }
    }
  }
  return gpus;
}

std::string bus_error_advice(bool is_fatal, std::string_view cure) {
  return fmt::format(
      "{}RxErr, BadTLP, BadDLLP and SDES mean poor signal or power: {}. ACSViol and CmpltAbrt point "
      "to ACS or the IOMMU instead.",
      is_fatal ? "Power the machine off and on, since a GPU does not survive the reset of its link. " : "",
      cure);
}

Finding bus_error_finding(const Node& node, const std::set<pci::Address>& places, CountedBusErrors total,
                          std::uint64_t most_corrected) {
  const pci::ErrorCounts& counts = total.counts;
  const auto at = logs::device_names(node, places, "a device");
  Finding finding{
      .id = "aer-errors",
      .subjects = {places.begin(), places.end()},
      .summary = fmt::format("Many corrected PCIe errors were recorded at {}.", at),
      .expected = "no errors since boot",
      .observed = fmt::format("up to {} corrected on one device", most_corrected),
      .evidence = std::move(total.evidence),
      .advice = bus_error_advice(
          counts.fatal != 0,
          "reseat the card, replace the riser or cable, check the supply, or lower the slot's speed"),
      .board_advice = bus_error_advice(counts.fatal != 0, "read the BMC's log, and have the board examined"),
      .brief = "many corrected PCIe errors"};
  if (counts.fatal != 0) {
    const auto gpus = unrecovered_gpus(node, places);
    std::ranges::set_difference(gpus, places, std::back_inserter(finding.subjects));
    finding.severity = Severity::fail;
    finding.summary = fmt::format(
        "A fatal PCIe error took down the link at {}{}.", at,
        gpus.empty() ? ""
                     : fmt::format(", and the GPU {} did not recover", logs::device_names(node, gpus, "")));
    finding.observed = count_of(counts.fatal, "fatal error");
    finding.brief = "fatal PCIe error";
  } else if (counts.nonfatal != 0) {
    finding.summary = fmt::format("Uncorrectable PCIe errors were recorded at {}.", at);
    finding.observed = "uncorrectable errors";
    finding.brief = "uncorrectable PCIe errors";
  } else if (most_corrected < k_many_corrected) {
    finding.severity = Severity::info;
    finding.summary = fmt::format("A few corrected PCIe errors were recorded at {}.", at);
    finding.advice =
        "Check again after a load. Only a count that grows is a fault, of the link's signal or of power.";
    finding.board_advice.clear();
    finding.brief = "a few corrected PCIe errors";
  }
  finding.codes = {
      {"fatal", counts.fatal}, {"non-fatal", counts.nonfatal}, {"corrected", counts.correctable}};
  std::erase_if(finding.codes, [](const auto& code) { return code.second == 0; });
  return finding;
}

} // namespace

BusErrors bus_errors_of(const Node& node, const pci::Function& function) {
  auto [counts, evidence] = errors_at(node, function.address, logged_bus_errors(node));
  return {counts.nonfatal + counts.fatal != 0, std::move(evidence)};
}

void check_bus_errors(const Facts& facts, Findings& findings) {
  const auto logged = logged_bus_errors(facts.node);
  std::set<pci::Address> places;
  std::set<pci::Address> fatal_places;
  CountedBusErrors total;
  std::uint64_t most_corrected = 0;
  for (const auto& address : watched_for_errors(facts, logged)) {
    const auto [counts, evidence] = errors_at(facts.node, address, logged);
    if (address && !evidence.empty()) {
      (counts.fatal != 0 ? fatal_places : places).insert(*address);
    }
    total.counts.correctable += counts.correctable;
    total.counts.nonfatal += counts.nonfatal;
    total.counts.fatal += counts.fatal;
    most_corrected = std::max(most_corrected, counts.correctable);
    append(total.evidence, evidence);
  }
  if (!total.evidence.empty()) {
    const bool is_fatal = total.counts.fatal != 0;
    findings.push_back(
        bus_error_finding(facts.node, is_fatal ? fatal_places : places, std::move(total), most_corrected));
  }
}

} // namespace gpuvet::platform
