#include "input/log/decode_records.hpp"

#include "evidence/collect_journal.hpp"
#include "evidence/paths.hpp"
#include "input/log/events.hpp"
#include "input/log/history.hpp"

namespace gpuvet {
namespace {

void read_kmsg_records(const Reading& records, LogReader& reader) {
  for (const auto line : records ? split_lines(*records) : std::vector<std::string_view>()) {
    if (!line.starts_with(' ')) { // An indented line holds the record's key-value data.
      reader.read(line);
    }
  }
}

Result<KernelLog> decode_this_boot(const Evidence& evidence, HistoryReader& history) {
  const Reading& ring = evidence.get(paths::k_kernel_log);
  if (!ring) {
    return Failure(ring.error());
  }
  LogReader reader;
  read_kmsg_records(evidence.get(paths::k_journal_this_boot), reader);
  const std::size_t overwritten = reader.last_boot().size();
  read_kmsg_records(ring, reader);
  KernelLog log = history.decode_last_boot(reader);
  log.has_start = log.has_start && (overwritten == 0 || evidence.get(paths::k_journal_joins_ring));
  for (LogEvent& event : log.events) {
    event.overwritten = event.position < overwritten;
  }
  return log;
}

} // namespace

void decode_log_records(const Evidence& evidence, Node& node) {
  HistoryReader history(node.history);
  node.log = decode_this_boot(evidence, history);
  const Reading& earlier = evidence.get(paths::k_journal_earlier_boots);
  node.history.journal = earlier ? Result<>() : Failure(earlier.error());
  if (const Reading& cut = evidence.get(paths::k_journal_cut); cut.is(Error::Kind::failed)) {
    node.history.journal = Failure(cut.error());
  }
  LogReader reader;
  read_kmsg_records(earlier, reader);
  for (const auto& [prefix, message, repeats] : reader.last_boot()) {
    if (const auto event = read_hardware_fault(message)) {
      LogTime time = LogTime::read(prefix);
      time.date += time.date.empty() ? "" : " UTC";
      history.add(*event, time);
    }
  }
}

} // namespace gpuvet
