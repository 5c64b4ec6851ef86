#pragma once

#include "handout/guests.hpp"
#include "report/text/terminal.hpp"

namespace gpuvet {

// What one consumer is told.
struct Snippet {
  std::string text;
  std::vector<std::string> notes;
};

// What is handed out. Each of the two is an error where the selection cannot be handed out in that way.
struct Handout {
  Result<Shares> shares;
  Result<Guests> guests;
};

// cuda, docker, cdi, kubernetes, slurm, proxmox, libvirt and qemu.
std::vector<std::string> handout_consumers();
bool is_hypervisor(std::string_view consumer);
// The error says why this consumer cannot take the devices. For several guests, it has their snippets in a
// row.
Result<Snippet> handout_snippet(const Node& node, const Handout& handout, std::string_view consumer);

// These show each of `consumers` with its snippet, or with the reason that it has none.
std::string handout_text(const Node& node, const Handout& handout, const std::vector<std::string>& consumers,
                         Style style);
std::string handout_json(const Node& node, const Handout& handout, const std::vector<std::string>& consumers);

} // namespace gpuvet
