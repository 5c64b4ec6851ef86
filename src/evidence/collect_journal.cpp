#include "evidence/collect_journal.hpp"

#include "base/dates.hpp"
#include "base/scanner.hpp"
#include "evidence/journal.hpp"
#include "evidence/paths.hpp"

#include <algorithm>
#include <map>

namespace gpuvet {
namespace {

using JournalDeadline = std::chrono::steady_clock::time_point;

constexpr std::size_t k_most_journal_bytes = 64 * k_mib;
// After so many lines, only a few more of each kind are kept, so that a flood of one hides no other.
constexpr std::size_t k_flood_of_past_faults = 10'000;
constexpr std::size_t k_most_of_a_kind_in_flood = 20;
constexpr std::size_t k_most_past_faults = 20'000;
constexpr const char* k_from_kernel = "_TRANSPORT=kernel";

// As /dev/kmsg writes a message.
std::string escaped_message(std::string_view message) {
  std::string text;
  for (const char c : message) {
    if (c < ' ' || c > '~' || c == '\\') {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    } else {
      text += c;
    }
  }
  return text;
}

// User space can write to /dev/kmsg too, but not with the kernel's facility.
bool is_kernels_own(Journal& journal) {
  const auto facility = journal.field("SYSLOG_FACILITY");
  return facility.empty() || facility == "0";
}

std::uint64_t uptime_of(Journal& journal) {
  return parse_decimal(journal.field("_SOURCE_MONOTONIC_TIMESTAMP")).value_or(0);
}

// The device and the code, and what else decides how grave it is: whether it is fatal, and an Xid behind it.
std::string kind_of_fault(std::string_view message) {
  const auto head = before(message, ",");
  const auto rest = message.substr(head.size());
  return fmt::format("{} {} {} {}", head, contains_any(rest, {"Fatal", " fatal"}),
                     contains_any(rest, {"Nonfatal", "Non-fatal", "Non-Fatal"}),
                     after(rest, "Xid ").value_or(""));
}

bool holds_journal(const Root& root, std::string_view folder) {
  const auto names = root.list(folder);
  return names && !names->empty();
}

Failure no_journal() {
  return failure(Error::Kind::absent, "the machine keeps no such journal");
}

bool has_wrapped(const Reading& ring) {
  constexpr std::size_t first_records = 4096;
  return ring && !contains(std::string_view(*ring).substr(0, first_records), ";Linux version ");
}

class JournalCollector {
public:
  JournalCollector(const Root& root, std::string_view boot_id)
      : m_root(root), m_boot(replace_all(boot_id, "-", "")) {}

  // This boot's messages, up to the first one in `ring`.
  Reading read_lost_start(std::string_view ring, JournalDeadline end) {
    const auto first = before(ring, "\n");
    const auto fields = split(before(first, ";"), ',');
    const auto ring_start = fields.size() > 2 ? parse_decimal(fields[2]) : std::nullopt;
    Journal& journal = *TRY(open({"/var/log/journal", "/run/log/journal"}));
    TRY(journal.filter({k_from_kernel, "_BOOT_ID=" + m_boot}));
    TRY(journal.to_head());
    std::string records;
    while (records.size() < k_most_journal_bytes && std::chrono::steady_clock::now() < end &&
           TRY(journal.next())) {
      const auto uptime = uptime_of(journal);
      const auto text = escaped_message(journal.field("MESSAGE"));
      m_reached_ring =
          ring_start && (uptime > *ring_start || (uptime == *ring_start && text == after(first, ";")));
      if (m_reached_ring) {
        break;
      }
      if (is_kernels_own(journal)) {
        fmt::format_to(std::back_inserter(records), "6,0,{},-;{}\n", uptime, text);
      }
    }
    return records;
  }

  Reading check_join() {
    if (!m_reached_ring) {
      return failure(Error::Kind::failed, "the journal was not read up to the ring buffer's first message");
    }
    Journal& journal = **m_journal;
    TRY(journal.filter({fmt::format("MESSAGE_ID={}", Journal::k_missed_messages), "_BOOT_ID=" + m_boot}));
    TRY(journal.to_head());
    if (TRY(journal.next())) {
      return failure(Error::Kind::failed, "journald missed some of the kernel's messages");
    }
    return "";
  }

  // It goes back from the start of this boot, so the newest faults are in hand when time runs out.
  Reading read_earlier_faults(JournalDeadline end) {
    using namespace std::chrono;
    Journal& journal = *TRY(open({"/var/log/journal"}));
    TRY(journal.filter({"_BOOT_ID=" + m_boot}));
    TRY(journal.to_head());
    if (!TRY(journal.next())) {
      TRY(journal.to_tail());
    }
    // A disk image brings along the journal of the machine that made it.
    const auto machine = std::string(trim(m_root.read("/etc/machine-id", 64).value_or("")));
    TRY(machine.empty() ? journal.filter({k_from_kernel})
                        : journal.filter({k_from_kernel, "_MACHINE_ID=" + machine}));
    const auto oldest = system_clock::now() - days(k_history_days);
    std::vector<std::string> records;
    std::map<std::string, std::size_t> kinds;
    while (TRY(journal.previous())) {
      const time_point<system_clock, microseconds> time(
          microseconds(static_cast<std::int64_t>(journal.microseconds_since_1970().value_or(0))));
      if (time < time_point_cast<microseconds>(oldest)) {
        break;
      }
      // Asked only now, since a machine that has been up for the whole period has nothing to read.
      if (const bool is_full = records.size() == k_most_past_faults; is_full || steady_clock::now() >= end) {
        m_cut = fmt::format("the journal was read back only to {}, where {}",
                            format_time(time_point_cast<seconds>(time)),
                            is_full ? "too many kinds of fault had been found" : "time ran out");
        break;
      }
      const auto message = journal.field("MESSAGE");
      if (!contains_any(message, {"Xid (", "fallen off the bus", "(Fatal)", "containment event"})) {
        continue;
      }
      const auto text = escaped_message(message);
      if (!is_kernels_own(journal) || journal.field("_BOOT_ID") == m_boot) {
        continue;
      }
      if (++kinds[kind_of_fault(text)] <= k_most_of_a_kind_in_flood ||
          records.size() < k_flood_of_past_faults) {
        records.push_back(fmt::format("6,0,{},-,time={};{}\n", uptime_of(journal),
                                      format_time(time_point_cast<seconds>(time)), text));
      }
    }
    std::ranges::reverse(records);
    return join(records, "");
  }

  // Why the earlier boots were not read to the end, or nothing.
  const std::string& cut() const { return m_cut; }

private:
  // The library is loaded only where one of the folders has something in it.
  Result<Journal*> open(std::initializer_list<std::string_view> folders) {
    const auto is_used = [&](std::string_view folder) { return holds_journal(m_root, folder); };
    if (std::ranges::none_of(folders, is_used) || m_boot.empty()) {
      return no_journal();
    }
    if (!m_journal) {
      m_journal.emplace(Journal::open(m_root));
    }
    return *m_journal ? Result<Journal*>(&**m_journal) : Failure(m_journal->error());
  }

  const Root& m_root;
  std::string m_boot;
  std::optional<Result<Journal>> m_journal;
  bool m_reached_ring = false;
  std::string m_cut;
};

} // namespace

bool paths::holds_kernel_records(std::string_view path) {
  return path == k_kernel_log || path == k_journal_this_boot || path == k_journal_earlier_boots;
}

void look_for_journal(Recorder& recorder) {
  recorder.record(paths::k_journal_kept, [&]() -> Reading {
    return holds_journal(recorder.root(), "/var/log/journal") ? Reading("") : no_journal();
  });
}

void collect_journal(const Root& root, Evidence& evidence, Duration allowed) {
  // With nothing to read, no worker is started.
  if (evidence.get(paths::k_journal_kept).is(Error::Kind::absent) &&
      !has_wrapped(evidence.get(paths::k_kernel_log))) {
    evidence.put(paths::k_journal_earlier_boots, no_journal());
    return;
  }
  const auto start = std::chrono::steady_clock::now();
  // A reading that hangs is stored as that error.
  (void)gather(root, evidence, {allowed}, AfterStall::stop, [&](Recorder& recorder) {
    JournalCollector collector(root, evidence.text("/proc/sys/kernel/random/boot_id"));
    if (const Reading& ring = evidence.get(paths::k_kernel_log); has_wrapped(ring)) {
      recorder.record(paths::k_journal_this_boot,
                      [&] { return collector.read_lost_start(*ring, start + allowed * 6 / 10); });
      recorder.record(paths::k_journal_joins_ring, [&] { return collector.check_join(); });
    }
    recorder.record(paths::k_journal_earlier_boots,
                    [&] { return collector.read_earlier_faults(start + allowed * 8 / 10); });
    if (!collector.cut().empty()) {
      recorder.record(paths::k_journal_cut,
                      [&]() -> Reading { return failure(Error::Kind::failed, "{}", collector.cut()); });
    }
  });
}

} // namespace gpuvet
