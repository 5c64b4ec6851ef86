// Nothing says which ports are meant to be cabled, so a port is held against its past and its twins.

#include "gates/devices/rules.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::devices {
namespace {

using PortState = RdmaPort::State;
using PortLayer = RdmaPort::Layer;

// Where this many twins are up for each that is down, the ports are rails of one fabric.
constexpr std::ptrdiff_t k_up_for_each_down = 3;
// Four lanes of SDR, to which a link falls back when it cannot train.
constexpr double k_fallback_rate = 10;

enum class Outage { lost, behind_twins, alone, no_manager, not_set_up, unused };

struct OutageWording {
  const char* id;
  Severity severity;
  const char* brief;
  const char* summary; // after the ports' names
  const char* advice;
};

constexpr const char* k_cable_advice =
    "`sudo mlxlink -d NAME -m` gives a ConnectX's reason. Reseat or replace the cable, and look at the "
    "switch's "
    "port. If the port is not meant to be used, waive this in the profile.";

// In the order of Outage.
constexpr OutageWording k_outages[] = {
    {"rdma-link-lost", Severity::fail, "RDMA link lost", "the link has been up since boot, and is now down.",
     k_cable_advice},
    {"rdma-port-down", Severity::warn, "RDMA port down",
     "the link is down, while most ports of its kind are up.", k_cable_advice},
    {"rdma-port-down", Severity::warn, "RDMA port down",
     "the link is down. If the port is meant to be used, enable it or check its cable.", k_cable_advice},
    {"rdma-no-manager", Severity::warn, "no InfiniBand subnet manager",
     "the link is up, but no subnet manager has activated it, so it carries no traffic.",
     "Run `sudo sminfo`. Start opensm or the switch's manager, or see that it admits this port."},
    {"rdma-no-manager", Severity::warn, "InfiniBand port not set up",
     "the cable's link is up, but the subnet manager has not set the port up, as with a new virtual "
     "function.",
     "Give a virtual function its node and port GUIDs, and the policy Follow. Then run `sudo sminfo`, and "
     "see "
     "that the manager has virtualization on (`virt_enabled 2` in opensm.conf)."},
    {"rdma-port-down", Severity::info, "RDMA port unused",
     "the link is down, and nothing shows that it is in use.", "Nothing to do, if the port has no cable."},
};

std::string port_state_words(const RdmaPort& port) {
  constexpr std::array states{"unknown", "Down", "Initializing", "Armed", "Active"};
  constexpr std::array physical{"",           ", Sleep",  ", Polling",    ", Disabled",
                                ", Training", ", LinkUp", ", Recovering", ", PhyTest"};
  return fmt::format("{}{}", states.at(static_cast<std::size_t>(port.state)),
                     physical.at(static_cast<std::size_t>(port.physical)));
}

std::ptrdiff_t count_twins(const NicPorts& all, const NicPort& one, const auto& matches) {
  return std::ranges::count_if(all,
                               [&](const NicPort& it) { return it.is_twin_of(one) && matches(*it.port); });
}

Outage outage_of(const Facts& facts, const NicPorts& all, const NicPort& one) {
  const RdmaPort& port = *one.port;
  const auto up = count_twins(all, one, std::mem_fn(&RdmaPort::active));
  const auto down = count_twins(all, one, std::not_fn(&RdmaPort::active));
  const bool is_rail = up != 0 && up >= k_up_for_each_down * down;
  if (port.state != PortState::down) {
    return is_rail || !one.card_is_up ? Outage::no_manager : Outage::unused;
  }
  if (port.physical == RdmaPort::Physical::link_up && port.layer == PortLayer::infiniband) {
    // A host keeps virtual functions that nobody has been given yet.
    return is_rail || !one.card_is_up ? Outage::not_set_up : Outage::unused;
  }
  // A spare Ethernet port may have had a link for a moment, and be of no use to RDMA.
  if (port.lost_link == true && (is_rail || port.layer == PortLayer::infiniband)) {
    return Outage::lost;
  }
  if (is_rail) {
    return Outage::behind_twins;
  }
  // Whoever pastes nothing but InfiniBand ports that are down asks about those.
  const bool shows_no_other = !facts.seen.collected && port.layer != PortLayer::ethernet &&
                              std::ranges::none_of(all, &NicPort::card_is_up);
  return port.lost_link == true || shows_no_other ? Outage::alone : Outage::unused;
}

void report_outage(Outage outage, const NicPorts& ports, Findings& findings) {
  const OutageWording& wording = k_outages[static_cast<std::size_t>(outage)];
  Finding finding{.id = wording.id,
                  .severity = wording.severity,
                  .subjects = nic_addresses(ports),
                  .summary = fmt::format("On {}, {}", port_names(ports), wording.summary),
                  .expected = "Active",
                  .observed = port_state_words(*ports.front().port),
                  .advice = replace_all(wording.advice, "NAME", ports.front().nic->name),
                  .brief = wording.brief,
                  .follows = {"device-lost"}};
  for (const NicPort& port : ports) {
    finding.evidence.push_back(fmt::format("{}: {}", port.name(), port_state_words(*port.port)));
  }
  findings.push_back(std::move(finding));
}

// The rate that the port should have, if it has less.
std::optional<double> rate_owed(const NicPorts& all, const NicPort& one) {
  const double rate = *one.port->rate;
  const auto is_faster = [&](const RdmaPort& it) { return it.active() && it.rate > rate; };
  const auto faster = count_twins(all, one, is_faster);
  const auto others =
      count_twins(all, one, [&](const RdmaPort& it) { return it.active() && !is_faster(it); });
  // Two like Ethernet cards often serve two networks of different speeds.
  if (faster == 0 || faster < others || (faster == others && one.port->layer != PortLayer::infiniband)) {
    return std::nullopt;
  }
  return std::ranges::find_if(all,
                              [&](const NicPort& it) { return it.is_twin_of(one) && is_faster(*it.port); })
      ->port->rate;
}

void check_port_rate(const NicPorts& all, const NicPort& one, Findings& findings) {
  const double rate = *one.port->rate;
  const auto owed = rate_owed(all, one);
  if (!owed && (one.port->layer != PortLayer::infiniband || rate > k_fallback_rate)) {
    return;
  }
  findings.push_back({.id = "rdma-rate",
                      .subjects = nic_addresses({one}),
                      .summary = fmt::format("{} runs at {:g} Gb/s, {}.", one.name(), rate,
                                             owed ? fmt::format("and its twins at {:g}", *owed)
                                                  : "InfiniBand's fallback rate"),
                      .expected = owed ? fmt::format("{:g} Gb/s", *owed) : "the card's full rate",
                      .observed = fmt::format("{:g} Gb/s", rate),
                      .evidence = {fmt::format("{}: Active at {:g} Gb/s", one.name(), rate)},
                      .advice = fmt::format(
                          "A collective runs at the pace of its slowest link. `sudo mlxlink -d {} -m` shows "
                          "what a ConnectX and its cable offer. Reseat or replace the cable, and look at the "
                          "speed of the switch's port.",
                          one.nic->name),
                      .brief = "RDMA port below its rate"});
}

} // namespace

void check_rdma_ports(const Facts& facts, Findings& findings) {
  const NicPorts all = nic_ports(facts.node);
  std::map<Outage, NicPorts> outages;
  for (const NicPort& one : all) {
    if (one.port->active() && one.port->rate) {
      check_port_rate(all, one, findings);
    } else if (!one.port->active() && one.port->state != PortState::unknown) {
      outages[outage_of(facts, all, one)].push_back(one);
    }
  }
  for (const auto& [outage, ports] : outages) {
    // Most servers have a spare port, so only a paste, which may be about it, gets the note.
    if (outage != Outage::unused || !facts.seen.collected) {
      report_outage(outage, ports, findings);
    }
  }
}

Coverage covers_rdma_ports(const Facts& facts) {
  const auto is_seen = [&](const RdmaPort& port) {
    const bool knows_past = port.lost_link || port.counted != Availability::unread || !facts.seen.collected;
    return port.state != PortState::unknown && port.layer != PortLayer::unknown &&
           (port.active() ? port.rate.has_value() : knows_past);
  };
  return of_each_rdma_nic(facts, [&](const RdmaNic& nic) {
    return seen_if(nic.lists_ports && std::ranges::all_of(nic.ports, is_seen));
  });
}

} // namespace gpuvet::devices
