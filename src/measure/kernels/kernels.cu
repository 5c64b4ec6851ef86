// The GPU kernels. After a change, run `scripts/check-cuda --update` to write kernels.ptx.inc again.
// Whoever compiles this includes the builtins first: gpu_builtins.hpp, or the simulator's.
// Every kernel gives the same result on a grid of any size.

namespace gpuvet::kernels {

// A read across PCIe takes microseconds, so the link is full only with many of them under way.
constexpr int k_loads_in_flight = 12;

GPUVET_DEVICE Element sum_of_patterns(Wide seed, Wide terms, Wide index) {
  Element sum = pattern(seed, index);
  for (Wide term = 1; term < terms; ++term) {
    sum += pattern(seed + term, index);
  }
  return sum;
}

// No kernel waits for ever: one that did could outlive the process that started it.
GPUVET_DEVICE bool wait_for(const volatile Word* word, Word value, Wide timeout_ns) {
  const Wide start = nanoseconds();
  while (*word != value) {
    if (nanoseconds() - start > timeout_ns) {
      return *word == value;
    }
  }
  return true;
}

GPUVET_DEVICE Word flag_word(Wide seed, Word round, Word index) {
  return pattern(seed + round, index)[0];
}

GPUVET_KERNEL fill(Fill job) {
  for (Wide i = thread_number(); i < job.count; i += thread_count()) {
    at<Element>(job.target)[i] = pattern(job.seed, i);
  }
}

GPUVET_KERNEL copy(Copy job) {
  const Element* source = at<Element>(job.source);
  auto* target = at<Element>(job.target);
  const Wide stride = thread_count();
  Wide i = thread_number();
  for (; i + (k_loads_in_flight - 1) * stride < job.count; i += k_loads_in_flight * stride) {
    Element held[k_loads_in_flight];
    GPUVET_UNROLL
    for (int k = 0; k < k_loads_in_flight; ++k) {
      held[k] = source[i + k * stride];
    }
    GPUVET_UNROLL
    for (int k = 0; k < k_loads_in_flight; ++k) {
      target[i + k * stride] = held[k];
    }
  }
  for (; i < job.count; i += stride) {
    target[i] = source[i];
  }
}

GPUVET_KERNEL check(Check job) {
  Tally own;
  for (Wide i = thread_number(); i < job.count; i += thread_count()) {
    const Element found = at<Element>(job.data)[i];
    if (!same(found, sum_of_patterns(job.seed, job.terms, i))) {
      own.first = own.wrong++ == 0 ? static_cast<Word>(i) : own.first;
      own.unchanged += same(found, pattern(job.earlier_seed, i)) ? 1 : 0;
      own.zeros += same(found, Element{}) ? 1 : 0;
      own.ones += same(found, ~Element{}) ? 1 : 0;
    }
  }
  auto* tally = at<Tally>(job.tally);
  if (own.wrong != 0) {
    atomic_add(&tally->wrong, own.wrong);
    atomic_add(&tally->unchanged, own.unchanged);
    atomic_add(&tally->zeros, own.zeros);
    atomic_add(&tally->ones, own.ones);
    atomic_min(&tally->first, own.first);
  }
  if (thread_number() == 0) {
    tally->witness = static_cast<Word>(job.seed);
  }
}

GPUVET_KERNEL add(Add job) {
  for (Wide item = thread_number(); item < job.count * job.terms; item += thread_count()) {
    const Wide i = item / job.terms;
    const Element term = pattern(job.seed + item % job.terms, i);
    GPUVET_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      atomic_add(at<Word>(job.target) + 4 * i + lane, term[lane]);
    }
  }
}

GPUVET_KERNEL hold(Hold job) {
  if (thread_number() == 0) {
    wait_for(at<Word>(job.flag), 1, job.timeout_ns);
  }
}

GPUVET_KERNEL send(Send job) {
  volatile Word* mailbox = at<Word>(job.mailbox);
  for (Word round = 0; thread_number() == 0 && round < k_flag_rounds; ++round) {
    if (!wait_for(at<Word>(job.ready), round + 1, job.timeout_ns)) {
      return;
    }
    for (Word i = 0; i < k_flag_words; ++i) {
      mailbox[i] = flag_word(job.seed, round, i);
    }
    fence();
    mailbox[k_flag_words] = flag_word(job.seed, round, k_flag_words);
    fence();
  }
}

GPUVET_KERNEL receive(Receive job) {
  if (thread_number() != 0) {
    return;
  }
  const volatile Word* mailbox = at<Word>(job.mailbox);
  volatile Word* ready = at<Word>(job.ready);
  auto* tally = at<Tally>(job.tally);
  for (Word round = 0; round < k_flag_rounds; ++round) {
    *ready = round + 1;
    fence();
    if (!wait_for(mailbox + k_flag_words, flag_word(job.seed, round, k_flag_words), job.timeout_ns)) {
      tally->first = round;
      break;
    }
    fence();
    for (Word i = 0; i < k_flag_words; ++i) {
      tally->wrong += mailbox[i] != flag_word(job.seed, round, i) ? 1 : 0;
    }
    fence();
  }
  tally->witness = static_cast<Word>(job.seed);
}

} // namespace gpuvet::kernels
