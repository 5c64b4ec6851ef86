#include "measure/gpu/session.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <random>

namespace gpuvet::active {
namespace {

using kernels::Element;
using kernels::Wide;

constexpr const char* k_ptx =
#include "measure/kernels/kernels.ptx.inc"
    ;

constexpr std::size_t k_smallest_buffer = k_mib;
constexpr std::size_t k_sampled_elements = 256;
// Queueing takes milliseconds. Should the driver block meanwhile, the stream goes on by itself.
constexpr Wide k_longest_hold_ns = 1'000'000'000;
// Room for the consecutive seeds that a sum takes.
constexpr Wide k_seed_spacing = 4096;

// With unified addressing, pinned host memory has the same address on every GPU.
cuda::Pointer on_gpu(const void* pinned) {
  return reinterpret_cast<cuda::Pointer>(pinned);
}

Outcome outcome_of(const kernels::Tally& tally) {
  if (tally.wrong == 0) {
    return Outcome::delivered;
  }
  if (tally.wrong == tally.unchanged) {
    return Outcome::unchanged;
  }
  return tally.wrong == tally.zeros  ? Outcome::zeros
         : tally.wrong == tally.ones ? Outcome::ones
                                     : Outcome::corrupt;
}

Wide& latest_seed() {
  static Wide seed = random_seed();
  return seed;
}

Result<> check_witness(const kernels::Tally& tally, Wide seed) {
  if (tally.witness != static_cast<kernels::Word>(seed)) {
    return failure(Error::Kind::failed,
                   "a kernel was reported as finished, but its result never reached the host");
  }
  return {};
}

} // namespace

struct CudaSession::Shared {
  std::atomic<kernels::Word> gate;
  std::atomic<kernels::Word> signal;
  kernels::Tally blank;
  kernels::Tally tally;
  Element sample[k_sampled_elements];
};

Result<cuda::Driver> start_cuda(const Root& root, Reporter& reporter,
                                const std::optional<std::vector<std::string>>& uuids) {
  if (uuids) {
    ::setenv("CUDA_VISIBLE_DEVICES", join(*uuids, ",").c_str(), 1);
  }
  // Either of these would make a launch wait for the kernel that is waiting for it.
  ::unsetenv("CUDA_LAUNCH_BLOCKING");
  ::setenv("CUDA_MODULE_LOADING", "EAGER", 1);
  // The cache of compiled PTX would be left in the user's home.
  ::setenv("CUDA_CACHE_DISABLE", "1", 0);
  reporter.step("starting CUDA");
  auto driver = TRY(cuda::Driver::load(root));
  TRY(reporter.patiently([&] { return driver.cuInit(0U); }));
  return driver;
}

Wide random_seed() {
  std::random_device source;
  return Wide{source()} << 32 | source() | 1; // Odd, so that a witness is never zero.
}

void align_seeds(Wide start) {
  latest_seed() = start;
}

Wide fresh_seed() {
  return latest_seed() += k_seed_spacing;
}

Result<Transfer> read_check(const kernels::Tally& tally, std::size_t bytes, Wide seed) {
  TRY(check_witness(tally, seed));
  return Transfer{.outcome = outcome_of(tally),
                  .bytes = bytes,
                  .wrong_bytes = tally.wrong * sizeof(Element),
                  .first_wrong = tally.wrong != 0 ? tally.first * sizeof(Element) : 0};
}

bool same_uuid(std::string_view with_prefix, std::string_view bare) {
  return to_lower(with_prefix).ends_with(bare);
}

Result<CudaSession> CudaSession::open(const cuda::Driver& driver, int ordinal, std::size_t size,
                                      Reporter& reporter) {
  CudaSession session;
  session.m_driver = &driver;
  session.m_device = TRY(driver.device(ordinal));
  session.m_identity = TRY(driver.identity(session.m_device));
  session.m_address = pci::parse_address(session.m_identity.address).value_or(pci::Address{});
  reporter.step("creating a context and buffers", {session.m_address});
  TRY(reporter.patiently([&] { return session.create(size); }));
  return session;
}

Result<> CudaSession::create(std::size_t size) {
  const cuda::Driver& api = *m_driver;
  int unified = 0;
  int multiprocessors = 0;
  TRY(api.cuDeviceGetAttribute(&unified, cuda::Attribute::unified_addressing, m_device));
  TRY(api.cuDeviceGetAttribute(&multiprocessors, cuda::Attribute::multiprocessors, m_device));
  if (unified == 0) {
    return failure(Error::Kind::failed, "the device has no unified addressing");
  }
  // The context would be refused with CUDA_ERROR_UNKNOWN, which reads as a broken GPU.
  int mode = 0;
  TRY(api.cuDeviceGetAttribute(&mode, cuda::Attribute::compute_mode, m_device));
  if (mode == cuda::k_compute_prohibited) {
    return Failure(Error{Error::Kind::failed, "its compute mode is prohibited",
                         static_cast<int>(cuda::Status::device_unavailable)});
  }
  m_multiprocessors = static_cast<unsigned>(multiprocessors);
  TRY(api.cuDevicePrimaryCtxRetain(&m_context, m_device));
  TRY(make_current());
  TRY(api.cuStreamCreate(&m_stream, cuda::k_stream_non_blocking));
  TRY(api.cuEventCreate(&m_start, 0U));
  TRY(api.cuEventCreate(&m_end, 0U));

  using namespace kernels;
  cuda::Module module = nullptr;
  TRY(api.cuModuleLoadData(&module, k_ptx));
  for (const char* name : {Fill::k_name, Copy::k_name, Check::k_name, Add::k_name, Hold::k_name, Send::k_name,
                           Receive::k_name}) {
    TRY(api.cuModuleGetFunction(&m_kernels[name], module, name));
  }
  void* pinned = TRY(pin(sizeof(Shared)));
  m_shared = new (pinned) Shared{};
  TRY(api.cuMemAlloc_v2(&m_tally, sizeof(Tally)));
  return allocate_buffers(size);
}

Result<> CudaSession::allocate_buffers(std::size_t size) {
  for (m_size = size;; m_size = m_size / 2 / k_mib * k_mib) {
    auto outcome = m_driver->cuMemAlloc_v2(&m_source, 2 * m_size);
    if (!cuda::failed_with(outcome, cuda::Status::out_of_memory) || m_size < 2 * k_smallest_buffer) {
      m_target = m_source + m_size;
      return outcome;
    }
  }
}

Result<> CudaSession::wait() const {
  TRY(make_current());
  return m_driver->cuStreamSynchronize(m_stream);
}

Result<> CudaSession::launch(const char* name, void* job, unsigned blocks, unsigned threads) const {
  TRY(make_current());
  return m_driver->cuLaunchKernel(m_kernels.at(name), blocks, 1U, 1U, threads, 1U, 1U, 0U, m_stream, &job,
                                  nullptr);
}

Result<> CudaSession::fill(cuda::Pointer buffer, std::size_t bytes, Wide seed) const {
  return launch(kernels::Fill{buffer, bytes / sizeof(Element), seed});
}

Result<> CudaSession::copy(cuda::Pointer to, cuda::Pointer from, std::size_t bytes) const {
  TRY(make_current());
  return m_driver->cuMemcpyAsync(to, from, bytes, m_stream);
}

Result<void*> CudaSession::pin(std::size_t bytes) const {
  void* pinned = nullptr;
  TRY(make_current());
  TRY(m_driver->cuMemHostAlloc(&pinned, bytes, cuda::k_host_portable | cuda::k_host_mapped));
  return pinned;
}

Result<> CudaSession::clear_tally() const {
  return copy(m_tally, on_gpu(&m_shared->blank), sizeof(kernels::Tally));
}

Result<kernels::Tally> CudaSession::read_tally(Wide seed) const {
  m_shared->tally = {};
  TRY(copy(on_gpu(&m_shared->tally), m_tally, sizeof(kernels::Tally)));
  TRY(wait());
  TRY(check_witness(m_shared->tally, seed));
  return m_shared->tally;
}

Result<Transfer> CudaSession::check(cuda::Pointer buffer, std::size_t bytes, Expected expected) const {
  TRY(clear_tally());
  TRY(launch(kernels::Check{buffer, bytes / sizeof(Element), expected.seed, expected.terms,
                            expected.earlier_seed, m_tally}));
  return read_check(TRY(read_tally(expected.seed)), bytes, expected.seed);
}

Result<bool> CudaSession::processor_agrees(cuda::Pointer buffer, Wide seed) const {
  TRY(copy(on_gpu(m_shared->sample), buffer, sizeof m_shared->sample));
  TRY(wait());
  for (std::size_t i = 0; i < k_sampled_elements; ++i) {
    if (!kernels::same(m_shared->sample[i], kernels::pattern(seed, i))) {
      return false;
    }
  }
  return true;
}

cuda::Pointer CudaSession::cleared_signal() const {
  m_shared->signal = 0;
  return on_gpu(&m_shared->signal);
}

Result<> CudaSession::hold() const {
  m_shared->gate = 0;
  return launch_alone(kernels::Hold{on_gpu(&m_shared->gate), k_longest_hold_ns});
}

void CudaSession::release() const {
  m_shared->gate = 1;
}

Result<> CudaSession::start_clock() const {
  TRY(make_current());
  return m_driver->cuEventRecord(m_start, m_stream);
}

Result<> CudaSession::stop_clock() const {
  TRY(make_current());
  return m_driver->cuEventRecord(m_end, m_stream);
}

Result<double> CudaSession::wait_for_seconds() const {
  constexpr double resolution = 0.5e-6; // of events
  TRY(wait());
  float milliseconds = 0;
  TRY(m_driver->cuEventElapsedTime(&milliseconds, m_start, m_end));
  return std::max(milliseconds / 1e3, resolution);
}

Result<std::vector<CudaSession>> open_sessions(const cuda::Driver& driver,
                                               const std::vector<std::string>& uuids, std::size_t size,
                                               Reporter& reporter) {
  std::vector<std::string> visible;
  for (int ordinal = 0, count = TRY(driver.count()); ordinal < count; ++ordinal) {
    visible.push_back(TRY(driver.identity(TRY(driver.device(ordinal)))).uuid);
  }
  std::vector<CudaSession> sessions;
  for (const auto& uuid : uuids) {
    reporter.progress("creating contexts",
                      static_cast<double>(sessions.size()) / static_cast<double>(uuids.size()));
    const auto found = std::ranges::find_if(visible, [&](const auto& bare) { return same_uuid(uuid, bare); });
    if (found == visible.end()) {
      return failure(Error::Kind::failed, "CUDA does not offer {}", uuid);
    }
    sessions.push_back(
        TRY(CudaSession::open(driver, static_cast<int>(found - visible.begin()), size, reporter)));
  }
  return sessions;
}

} // namespace gpuvet::active
