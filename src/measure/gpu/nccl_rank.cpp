#include "measure/gpu/nccl_rank.hpp"

#include "input/active/benchmark_text.hpp"
#include "nvidia/nccl.hpp"
#include "nvidia/nccl_search.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include <sys/mman.h>
#include <unistd.h>

namespace gpuvet::active {
namespace {

// NCCL picks its algorithm and protocol by size, and each can fail alone.
constexpr std::size_t k_sweep_sizes[] = {k_kib,     32 * k_kib, 512 * k_kib,
                                         4 * k_mib, 32 * k_mib, k_largest_all_reduce};
constexpr std::size_t k_largest_small_all_reduce = 4 * k_mib;
constexpr int k_small_all_reduces_per_sample = 8;
constexpr int k_all_reduces_per_sample = 2;
constexpr std::size_t k_largest_nccl_log = 16 * k_mib;

// The environment overrides NCCL's configuration files.
void configure_nccl(Variant variant) {
  ::setenv("NCCL_DEBUG", "INFO", 1);
  ::setenv("NCCL_DEBUG_SUBSYS", "INIT,P2P,SHM,NET", 1);
  ::setenv("NCCL_DEBUG_FILE", "", 1);
  ::setenv("NCCL_COMM_BLOCKING", "1", 1);
  // The ranks meet on this machine, and nothing else may reach them.
  ::setenv("NCCL_SOCKET_IFNAME", "=lo", 1);
  ::setenv("NCCL_RAS_ENABLE", "0", 1);
  ::unsetenv("NCCL_COMM_ID");
  // Versions before 2.31 ignore this.
  ::setenv("NCCL_RUN_DIAGNOSTICS", variant == Variant::p2p_disabled ? "0" : "1", 1);
  if (variant != Variant::as_is) {
    const bool forced = variant == Variant::p2p_forced;
    ::setenv("NCCL_P2P_DISABLE", forced ? "0" : "1", 1);
    ::setenv("NCCL_P2P_LEVEL", forced ? "SYS" : "LOC", 1);
  }
  // Disabling P2P leaves NVLink multicast on, and the control would then still go over NVLink.
  if (variant == Variant::p2p_disabled) {
    ::setenv("NCCL_NVLS_ENABLE", "0", 1);
  }
}

// NCCL says which transports it chose only on stdout.
Result<Descriptor> capture_stdout() {
  Descriptor log(::memfd_create("nccl", MFD_CLOEXEC), "NCCL's log");
  if (log.get() < 0 || ::dup2(log.get(), STDOUT_FILENO) < 0) {
    return errno_failure("cannot capture NCCL's log", errno);
  }
  return log;
}

// A path may name a user, so it goes in the one field that redaction knows, and in no message.
Result<nccl::Nccl> load_nccl(const Bench& bench) {
  std::string path = bench.request.nccl_library;
  // It has hundreds of megabytes, and may lie on a network file system.
  const auto load = [&](std::string_view name) {
    return bench.reporter.patiently([&] { return nccl::Nccl::load(bench.root, name); });
  };
  auto library = load(path.empty() ? nccl::k_library : path);
  if (path.empty() && library.is(Error::Kind::absent)) {
    const auto found = nccl::search_python_environments(bench.root);
    path = found.path;
    if (found.trusted) {
      library = load(path);
    } else if (!path.empty()) {
      library.error().message = "the only libnccl.so.2 that was found could be replaced by another user";
    }
  }
  if (library) {
    path = library->path();
    path.erase(0, path.starts_with(bench.root.resolve("/")) ? bench.root.resolve("").size() : 0);
  } else if (!path.empty()) {
    std::string& message = library.error().message;
    message = replace_all(replace_all(message, bench.root.resolve(path) + ": ", ""), path, nccl::k_library);
  }
  bench.reporter.report({.nccl_library = path});
  return library;
}

class NcclRank {
public:
  NcclRank(const nccl::Nccl& library, const CudaSession& session, Reporter& reporter, NcclJob& job,
           std::size_t rank, NcclRun& run)
      : m_library(library), m_session(session), m_reporter(reporter), m_job(job), m_rank(rank), m_run(run),
        m_step(fmt::format("all-reduce {}", in_words(run.variant))) {}

  Result<> connect() {
    m_reporter.step("connecting for the " + m_step);
    if (m_rank == 0) {
      m_job.meeting = TRY(m_reporter.patiently([&] { return m_library.open_meeting(); }));
    }
    // A buffer is smaller where memory is short, and all ranks must send the same size.
    std::size_t room = m_job.room;
    while (m_session.size() < room && !m_job.room.compare_exchange_weak(room, m_session.size())) {
    }
    meet_the_others();
    m_communicator = TRY(m_reporter.patiently(
        [&] { return m_library.connect(m_job.meeting, static_cast<int>(m_rank), m_run.ranks); }));
    return {};
  }

  // Wrong values do not end the sweep, since the other ranks would wait for this one.
  Result<> sweep(const std::function<void()>& report) {
    for (const std::size_t wanted : k_sweep_sizes) {
      const std::size_t bytes = std::min(wanted, m_job.room.load());
      m_run.sweep.push_back(TRY(measure(bytes, bytes == m_job.room)));
      report();
      if (bytes == m_job.room) {
        break;
      }
    }
    // Its peers may still be reading this rank's buffers.
    meet_the_others();
    return {};
  }

private:
  void meet_the_others() const {
    const auto ranks = static_cast<std::size_t>(m_run.ranks);
    const std::size_t everyone = (m_job.arrivals++ / ranks + 1) * ranks;
    m_reporter.wait_until([&] { return m_job.arrivals >= everyone; });
  }

  Result<Transfer> measure(std::size_t bytes, bool is_largest) {
    const Batch batch{bytes, bytes <= k_largest_small_all_reduce ? k_small_all_reduces_per_sample
                                                                 : k_all_reduces_per_sample};
    Transfer worst;
    std::vector<double> rates;
    for (int sample = 0; sample < (is_largest ? k_samples : 1); ++sample) {
      m_reporter.step(m_step);
      // Newer versions set up their channels during the first collective.
      const Transfer found =
          TRY(m_run.sweep.empty() ? m_reporter.patiently([&] { return checked(batch); }) : checked(batch));
      worst = worst.failed() ? worst : found;
      rates.push_back(batch.total() / m_seconds);
    }
    if (!worst.failed()) {
      worst.rate = Spread::of(rates);
    }
    return worst;
  }

  // Every rank has its own pattern, and checks the whole sum.
  Result<Transfer> checked(Batch batch) {
    const Expected expected{fresh_seed(), fresh_seed(), static_cast<kernels::Wide>(m_run.ranks)};
    const nccl::Rank part{m_communicator, m_session.stream(), m_session.source(), m_session.target()};
    TRY(m_session.fill(part.input, batch.bytes, expected.seed + m_rank));
    TRY(m_session.fill(part.output, batch.bytes, expected.earlier_seed));
    // The first is not timed: it brings the ranks into step.
    for (int i = 0; i <= batch.repeats; ++i) {
      TRY(m_library.all_reduce(part, batch.bytes / sizeof(kernels::Word)));
      TRY(i == 0 ? m_session.start_clock() : Result<>());
    }
    TRY(m_session.stop_clock());
    m_seconds = TRY(m_session.wait_for_seconds());
    return m_session.check(part.output, batch.bytes, expected);
  }

  const nccl::Nccl& m_library;
  const CudaSession& m_session;
  Reporter& m_reporter;
  NcclJob& m_job;
  std::size_t m_rank;
  NcclRun& m_run;
  std::string m_step;
  nccl::Communicator m_communicator = nullptr;
  double m_seconds = 1;
};

} // namespace

Result<> be_nccl_rank(const Bench& bench, const std::vector<std::string>& uuids, std::size_t rank,
                      Variant variant, NcclJob& job) {
  Reporter& reporter = bench.reporter;
  configure_nccl(variant);
  align_seeds(job.seed);
  const auto log = TRY(capture_stdout());
  // As under torchrun, every rank sees all the GPUs.
  const auto driver = TRY(start_cuda(bench.root, reporter, uuids));
  reporter.enter(TestStage::nccl);
  reporter.step(k_loading_nccl);
  const auto library = TRY(load_nccl(bench));
  NcclRun run{.variant = variant, .version = TRY(library.version()), .ranks = static_cast<int>(uuids.size())};
  const std::function<void()> report = [&] {
    std::fflush(stdout);
    NcclRun so_far = run;
    const auto length = static_cast<std::size_t>(std::max<off_t>(::lseek(log.get(), 0, SEEK_CUR), 0));
    const auto text = log.read_at(0, std::min(length, k_largest_nccl_log)).value_or("");
    for (const auto line : split_lines(text)) {
      read_nccl_log_line(line, so_far);
    }
    reporter.report({.nccl = {so_far}});
  };

  reporter.enter(TestStage::device);
  const auto sessions = TRY(open_sessions(driver, {uuids[rank]}, job.room, reporter));
  reporter.enter(TestStage::nccl);
  report();
  NcclRank self(library, sessions.front(), reporter, job, rank, run);
  auto outcome = self.connect();
  report();
  TRY(outcome);
  outcome = self.sweep(report);
  if (outcome) {
    run.transfer = run.sweep.back();
  }
  report();
  return outcome;
}

} // namespace gpuvet::active
