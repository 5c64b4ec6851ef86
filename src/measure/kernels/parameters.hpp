#pragma once

// What the host and the kernels share. It is compiled for the GPU too, so it includes nothing.
#ifdef __CUDA__
#define GPUVET_SHARED __attribute__((host, device)) inline
#else
#define GPUVET_SHARED inline
#endif

namespace gpuvet::kernels {

using Word = unsigned;
using Wide = unsigned long long;
// The widest access that every GPU makes in one instruction.
using Element = Word __attribute__((vector_size(16)));

constexpr Word k_block_threads = 512;
constexpr Word k_flag_rounds = 8;
constexpr Word k_flag_words = 64;

GPUVET_SHARED Wide scramble(Wide value) {
  value = (value ^ value >> 31) * 0xd6e8feb86659fd93ULL;
  return value ^ value >> 29;
}

// It never repeats within a buffer, so data that lands at another offset is wrong data.
GPUVET_SHARED Element pattern(Wide seed, Wide index) {
  const Wide low = scramble(scramble(seed) + index * 0x9e3779b97f4a7c15ULL);
  const Wide high = scramble(~low);
  return Element{static_cast<Word>(low), static_cast<Word>(low >> 32), static_cast<Word>(high),
                 static_cast<Word>(high >> 32)};
}

GPUVET_SHARED bool same(Element a, Element b) {
  return ((a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3])) == 0;
}

// Counts of elements.
struct Tally {
  Word wrong = 0;
  Word unchanged = 0; // These three are kinds of wrong.
  Word zeros = 0;
  Word ones = 0;
  Word first = ~0U;
  Word witness = 0; // The low half of the seed, so that a check that never ran does not pass.
};

// Each kernel takes one of these, and has its `k_name`. Addresses are the GPU's, and counts are elements.

struct Fill {
  static constexpr const char* k_name = "fill";
  Wide target, count, seed;
};

struct Copy {
  static constexpr const char* k_name = "copy";
  Wide target, source, count;
};

// Expects the sum of the patterns of `terms` consecutive seeds, where that of `earlier_seed` was before.
struct Check {
  static constexpr const char* k_name = "check";
  Wide data, count, seed, terms, earlier_seed, tally;
};

// Adds the patterns of `terms` consecutive seeds with atomics, each term from another thread.
struct Add {
  static constexpr const char* k_name = "add";
  Wide target, count, seed, terms;
};

// Holds a stream until the host sets the word at `flag`.
struct Hold {
  static constexpr const char* k_name = "hold";
  Wide flag, timeout_ns;
};

// In each round the receiver says, through `ready` in host memory, that it is running. The sender then writes
// k_flag_words and a flag into `mailbox`, which is the receiver's memory.
struct Send {
  static constexpr const char* k_name = "send";
  Wide mailbox, ready, seed, timeout_ns;
};

// The tally's `first` is the round whose flag never came, and its `wrong` counts words.
struct Receive {
  static constexpr const char* k_name = "receive";
  Wide mailbox, ready, seed, timeout_ns, tally;
};

} // namespace gpuvet::kernels
