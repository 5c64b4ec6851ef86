// The kernels' source on a CPU, where the sanitizers see every access.

#include "../../../sim/cuda/cpu_kernels.hpp"

#include <gtest/gtest.h>

#include <set>

namespace gpuvet::kernels {
namespace {

Wide address_of(const void* data) {
  return reinterpret_cast<Wide>(data);
}

Wide hurried_clock() {
  static Wide now = 0;
  return now += 1000;
}

std::vector<Element> filled(std::size_t count, Wide seed) {
  std::vector<Element> buffer(count);
  run_on_cpu(fill, Fill{address_of(buffer.data()), count, seed}, 7, hurried_clock);
  return buffer;
}

Tally checked(const std::vector<Element>& buffer, Wide seed, Wide terms = 1, Wide earlier_seed = 0) {
  Tally tally;
  run_on_cpu(check,
             Check{address_of(buffer.data()), buffer.size(), seed, terms, earlier_seed, address_of(&tally)},
             5, hurried_clock);
  return tally;
}

TEST(Kernels, CopyMovesEveryElementOnAnyGrid) {
  for (const Wide threads : {1, 3, 32}) {
    for (const std::size_t count : {1, 11, 12, 13, 35, 36, 37, 383, 384, 385, 1000}) {
      const auto source = filled(count, 1);
      auto target = filled(count, 2);
      run_on_cpu(copy, Copy{address_of(target.data()), address_of(source.data()), count}, threads,
                 hurried_clock);
      EXPECT_EQ(checked(target, 1).wrong, 0) << count << " elements on " << threads;
    }
  }
}

TEST(Kernels, CheckFindsAnySingleBit) {
  for (int bit = 0; bit < 128; ++bit) {
    auto buffer = filled(20, 9);
    buffer[13][bit / 32] ^= 1U << bit % 32;
    const Tally tally = checked(buffer, 9);
    EXPECT_EQ(std::tuple(tally.wrong, tally.first, tally.witness), std::tuple(1, 13, 9)) << bit;
  }
}

TEST(Kernels, CheckTellsTheKindsOfWrongApart) {
  auto buffer = filled(100, 1);
  buffer[50] = pattern(2, 50);
  buffer[41] = buffer[42] = Element{};
  buffer[60] = buffer[61] = buffer[62] = ~Element{};
  std::swap(buffer[70], buffer[71]);
  const Tally tally = checked(buffer, 1, 1, 2);
  EXPECT_EQ(std::tuple(tally.wrong, tally.unchanged, tally.zeros, tally.ones, tally.first),
            std::tuple(8, 1, 2, 3, 41));
}

TEST(Kernels, ThePatternDoesNotRepeatAcrossOffsetsOrSeeds) {
  std::set<std::pair<Word, Word>> seen;
  for (Wide seed = 0; seed < 8; ++seed) {
    for (Wide mebibyte = 0; mebibyte < 4096; mebibyte += 2) {
      const Element element = pattern(seed, mebibyte << 16);
      ASSERT_TRUE(seen.emplace(element[0], element[1]).second);
    }
  }
}

TEST(Kernels, AtomicsAddEveryTerm) {
  auto buffer = filled(50, 10);
  run_on_cpu(add, Add{address_of(buffer.data()), buffer.size(), 11, 4}, 9, hurried_clock);
  EXPECT_EQ(checked(buffer, 10, 5).wrong, 0);
  EXPECT_EQ(checked(buffer, 10, 4).wrong, 50);
}

TEST(Kernels, AReceiverWithNoSenderGivesUp) {
  std::vector<Word> mailbox(k_flag_words + 1);
  Word ready = 0;
  Tally tally;
  run_on_cpu(receive, Receive{address_of(mailbox.data()), address_of(&ready), 5, 10'000, address_of(&tally)},
             2, hurried_clock);
  EXPECT_EQ(std::tuple(ready, tally.first, tally.witness), std::tuple(1, 0, 5));
}

TEST(Kernels, AFlagThatOvertakesItsDataIsWrong) {
  std::vector<Word> mailbox(k_flag_words + 1);
  mailbox.back() = flag_word(5, 0, k_flag_words);
  Word ready = 0;
  Tally tally;
  run_on_cpu(receive, Receive{address_of(mailbox.data()), address_of(&ready), 5, 10'000, address_of(&tally)},
             1, hurried_clock);
  EXPECT_EQ(tally.wrong, k_flag_words);
}

} // namespace
} // namespace gpuvet::kernels
