#pragma once

#include "measure/kernels/parameters.hpp"

// What kernels.cu needs of a GPU, in clang's builtins, so that compiling it takes no CUDA toolkit.
// sim/cuda/cpu_kernels.hpp offers the same on a CPU.
#define GPUVET_KERNEL extern "C" __attribute__((global, launch_bounds(k_block_threads))) void
#define GPUVET_DEVICE __attribute__((device, always_inline)) inline
#define GPUVET_UNROLL _Pragma("unroll")

namespace gpuvet::kernels {

GPUVET_DEVICE Wide thread_number() {
  return static_cast<Word>(__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() +
                           __nvvm_read_ptx_sreg_tid_x());
}

GPUVET_DEVICE Wide thread_count() {
  return static_cast<Word>(__nvvm_read_ptx_sreg_nctaid_x() * __nvvm_read_ptx_sreg_ntid_x());
}

GPUVET_DEVICE Wide nanoseconds() {
  Wide time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

GPUVET_DEVICE void fence() {
  __nvvm_membar_sys();
}

GPUVET_DEVICE void atomic_add(Word* word, Word value) {
  __nvvm_atom_add_gen_i(reinterpret_cast<int*>(word), static_cast<int>(value));
}

GPUVET_DEVICE void atomic_min(Word* word, Word value) {
  __nvvm_atom_min_gen_ui(word, value);
}

// Naming the address space turns generic loads and stores into global ones.
template <typename T>
GPUVET_DEVICE T* at(Wide address) {
  return (T*)(__attribute__((address_space(1))) T*)address;
}

} // namespace gpuvet::kernels
