// Work runs only while the host waits for it. Each stream has a stack of its own, so that a kernel can wait
// for another; they take turns in a fixed order, which makes every run the same.

#include "cuda/state.hpp"

#include <list>

#include <ucontext.h>

namespace gpusim {
namespace {

constexpr std::size_t k_stack_size = std::size_t{256} << 10;
constexpr unsigned long long k_nanoseconds_per_turn = 1'000'000;

struct Runner {
  gpuvet::cuda::OpaqueStream stream;
  ucontext_t registers{};

  bool has_work() const { return !stream.queue.empty() && !stream.stuck; }
};

struct Scheduler {
  std::list<Runner> runners;
  Runner* running = nullptr;
  ucontext_t host{};
  unsigned long long now = 0;
};

Scheduler& scheduler() {
  static Scheduler only;
  return only;
}

void work_for_ever() {
  Runner& self = *scheduler().running;
  while (true) {
    while (self.has_work()) {
      self.stream.queue.front()();
      self.stream.queue.pop_front();
    }
    wait_a_moment();
  }
}

} // namespace

Stream create_stream(Context context) {
  Runner& runner = scheduler().runners.emplace_back();
  runner.stream.context = context;
  ::getcontext(&runner.registers);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): host memory has the same address on both sides
  runner.registers.uc_stack = {reinterpret_cast<void*>(allocate(nullptr, k_stack_size)), 0, k_stack_size};
  ::makecontext(&runner.registers, work_for_ever, 0);
  return &runner.stream;
}

void finish(Stream stream) {
  Scheduler& all = scheduler();
  while (!stream->queue.empty() && !stream->stuck) {
    for (Runner& runner : all.runners) {
      if (runner.has_work()) {
        all.running = &runner;
        ::swapcontext(&all.host, &runner.registers);
      }
    }
    all.now += k_nanoseconds_per_turn;
  }
  if (stream->stuck || is_worn(stream->context->gpu, "hang")) {
    hang();
  }
}

GPUSIM_EXPORT double gpusim_seconds_of_work(std::size_t gpu) {
  double seconds = 0;
  for (const Runner& runner : scheduler().runners) {
    seconds += runner.stream.context->gpu == gpu ? runner.stream.clock : 0;
  }
  return seconds;
}

bool is_worn(std::size_t gpu, std::string_view fault) {
  const Wear& wear = runtime().gpus[gpu].wear;
  return wear.fault == fault && gpusim_seconds_of_work(gpu) >= wear.after;
}

unsigned long long wait_a_moment() {
  ::swapcontext(&scheduler().running->registers, &scheduler().host);
  return scheduler().now;
}

} // namespace gpusim
