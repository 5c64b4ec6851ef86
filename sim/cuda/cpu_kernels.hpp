#pragma once

#include "measure/kernels/parameters.hpp"

#include <algorithm>

// kernels.cu and what it needs of a GPU, on a CPU that runs one thread after the other.
#define GPUVET_KERNEL inline void
#define GPUVET_DEVICE inline
#define GPUVET_UNROLL

namespace gpuvet::kernels {

struct CpuThread {
  Wide number = 0;
  Wide count = 1;
  Wide (*clock)() = nullptr; // A kernel reads the clock only while it waits, so others may run meanwhile.
};

inline CpuThread cpu_thread;

inline Wide thread_number() {
  return cpu_thread.number;
}

inline Wide thread_count() {
  return cpu_thread.count;
}

inline Wide nanoseconds() {
  const CpuThread self = cpu_thread;
  const Wide time = self.clock();
  cpu_thread = self;
  return time;
}

inline void fence() {}

inline void atomic_add(Word* word, Word value) {
  *word += value;
}

inline void atomic_min(Word* word, Word value) {
  *word = std::min(*word, value);
}

template <typename T>
T* at(Wide address) {
  return reinterpret_cast<T*>(address); // NOLINT(performance-no-int-to-ptr): as on a GPU
}

template <typename Job>
void run_on_cpu(void (*kernel)(Job), const Job& job, Wide threads, Wide (*clock)()) {
  for (Wide number = 0; number < threads; ++number) {
    cpu_thread = {number, threads, clock};
    kernel(job);
  }
}

} // namespace gpuvet::kernels

#include "measure/kernels/kernels.cu"
