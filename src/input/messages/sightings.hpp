#pragma once

#include "input/messages/matcher.hpp"
#include "model/node.hpp"

namespace gpuvet::messages {

// Counts the line under its row and device. A silent row is not kept, and gives null.
Sighting* add_sighting(std::string_view line, const Match& match, Sightings& sightings,
                       std::optional<pci::Address> device = {});

// Offers a message to the table, unless it gave the log an event that has a rule of its own.
void read_kernel_message(std::string_view message, std::size_t repeats, std::size_t earlier_events,
                         KernelLog& log);

// A short excerpt around `at` that holds no credential.
std::string quoted_line(std::string_view line, std::size_t at = 0);

// What a redacted log keeps of a message of the table: its device and the row's own words.
std::optional<std::string> judged_kernel_message(std::string_view message);
// Likewise for a redacted report, which quotes nothing of a line that was not understood.
void keep_known_words(Node& node);

} // namespace gpuvet::messages
