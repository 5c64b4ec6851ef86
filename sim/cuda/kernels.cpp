// Runs gpuvet's own kernel source, on a small grid, with each address replaced by where it really leads.

#include "cuda/cpu_kernels.hpp"
#include "cuda/state.hpp"

namespace gpusim {
namespace {

namespace kernels = gpuvet::kernels;
using kernels::Wide;

// Few enough that 32 KiB takes the copy kernel through both of its loops.
constexpr Wide k_most_threads = 64;
constexpr std::size_t k_mailbox_size = (kernels::k_flag_words + 1) * sizeof(kernels::Word);

class Launch {
public:
  Launch(Stream stream, Wide threads) : m_stream(stream), m_threads(std::min(threads, k_most_threads)) {}

  // Cuts the work down to what is computed, and gives its full size.
  static std::size_t shorten(Wide& count) {
    const std::size_t bytes = count * sizeof(kernels::Element);
    count = computed(bytes) / sizeof(kernels::Element);
    return bytes;
  }

  Landing map(Wide& address, std::size_t bytes, Access access) {
    const auto landing = reach(m_stream, address, bytes, access);
    m_faulted = m_faulted || !landing;
    if (landing) {
      address = reinterpret_cast<Wide>(landing->bytes);
      m_seconds = std::max(m_seconds, landing->cost.seconds(bytes));
    }
    return landing.value_or(Landing{});
  }

  template <typename Job>
  bool run(void (*kernel)(Job), const Job& job) const {
    if (!m_faulted) {
      kernels::run_on_cpu(kernel, job, m_threads, wait_a_moment);
      m_stream->clock += m_seconds;
    }
    return !m_faulted;
  }

private:
  Stream m_stream;
  Wide m_threads;
  double m_seconds = 0;
  bool m_faulted = false;
};

void execute(Launch launch, kernels::Fill job) {
  const auto bytes = Launch::shorten(job.count);
  const Landing target = launch.map(job.target, bytes, Access::write);
  if (launch.run(kernels::fill, job)) {
    apply_damage({}, target, bytes);
  }
}

void execute(Launch launch, kernels::Copy job) {
  const auto bytes = Launch::shorten(job.count);
  const Landing source = launch.map(job.source, bytes, Access::read);
  const Landing target = launch.map(job.target, bytes, Access::write);
  if (launch.run(kernels::copy, job)) {
    apply_damage(source, target, bytes);
  }
}

void execute(Launch launch, kernels::Check job) {
  launch.map(job.data, Launch::shorten(job.count), Access::read);
  launch.map(job.tally, sizeof(kernels::Tally), Access::atomic);
  launch.run(kernels::check, job);
}

void execute(Launch launch, kernels::Add job) {
  launch.map(job.target, Launch::shorten(job.count), Access::atomic);
  launch.run(kernels::add, job);
}

void execute(Launch launch, kernels::Hold job) {
  launch.map(job.flag, sizeof(kernels::Word), Access::read);
  launch.run(kernels::hold, job);
}

void execute(Launch launch, kernels::Send job) {
  launch.map(job.mailbox, k_mailbox_size, Access::flag);
  launch.map(job.ready, sizeof(kernels::Word), Access::read);
  launch.run(kernels::send, job);
}

void execute(Launch launch, kernels::Receive job) {
  launch.map(job.mailbox, k_mailbox_size, Access::read);
  launch.map(job.ready, sizeof(kernels::Word), Access::write);
  launch.map(job.tally, sizeof(kernels::Tally), Access::write);
  launch.run(kernels::receive, job);
}

template <typename Job>
void queue_job(Stream stream, Wide threads, void** parameters) {
  stream->queue.emplace_back(
      [=, job = *static_cast<const Job*>(parameters[0])] { execute({stream, threads}, job); });
}

template <typename... Jobs>
std::map<std::string_view, gpuvet::cuda::OpaqueKernel> table_of() {
  return {{Jobs::k_name, {queue_job<Jobs>}}...};
}

} // namespace

gpuvet::cuda::Kernel find_kernel(std::string_view name) {
  using namespace kernels;
  static auto table = table_of<Fill, Copy, Check, Add, Hold, Send, Receive>();
  const auto found = table.find(name);
  return found == table.end() ? nullptr : &found->second;
}

} // namespace gpusim
