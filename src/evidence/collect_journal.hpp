#pragma once

#include "base/root.hpp"
#include "base/units.hpp"
#include "evidence/recorder.hpp"

namespace gpuvet {

// How long a fault of an earlier boot is remembered.
constexpr int k_history_days = 7;

namespace paths {

// Both are written as /dev/kmsg writes its records. The first has what a wrapped ring buffer has lost.
constexpr const char* k_journal_this_boot = "/var/log/journal/.this-boot";
constexpr const char* k_journal_earlier_boots = "/var/log/journal/.earlier-boots";
// An error when messages may be missing between the journal's and the ring buffer's.
constexpr const char* k_journal_joins_ring = "/var/log/journal/.joins-ring";
// It is there, as an error, only when the reading of the earlier boots was cut short.
constexpr const char* k_journal_cut = "/var/log/journal/.earlier-boots-cut";
// Absent when no journal outlasts a boot.
constexpr const char* k_journal_kept = "/var/log/journal/.kept";

bool holds_kernel_records(std::string_view path);

} // namespace paths

void look_for_journal(Recorder& recorder);
// Adds the journal's kernel messages to evidence that has /dev/kmsg, in a worker of its own.
void collect_journal(const Root& root, Evidence& evidence, Duration allowed);

} // namespace gpuvet
