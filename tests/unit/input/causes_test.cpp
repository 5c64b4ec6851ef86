#include "input/active/input.hpp"
#include "input/active/stored.hpp"
#include "input/log/decode_log.hpp"

#include <gmock/gmock.h>

namespace gpuvet {
namespace {

TEST(Causes, ComeFromTheKernelsWords) {
  LogReader reader;
  reader.read("NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x22:0x38:859)");
  reader.read("PCI: Unknown option `noacs'");
  const KernelLog log = decode_kernel_log(reader.last_boot());
  ASSERT_EQ(log.events.size(), 2U);
  EXPECT_EQ(log.events[0].cause, LogEvent::Cause::start_failed);
  EXPECT_EQ(log.events[1].pci_option, "noacs");
}

// Saved results hold these sentences, so they must stay readable if gpuvet's wording changes.
TEST(Causes, ComeFromTheSentencesOfSavedResults) {
  active::Results results{
      .stops = {{.step = "connecting for the all-reduce with P2P forced"},
                {.message = "version 535.1.5 don't match with driver version 550.2. Please"}},
      .errors = {{.what = "log: NVRM: Xid"}, {.what = "PCIe replays"}}};
  active::classify_causes(results);
  EXPECT_EQ(results.stops[0].variant, active::Variant::p2p_forced);
  EXPECT_THAT(results.stops[1].mismatch, testing::Optional(testing::Pair("535.1.5", "550.2")));
  EXPECT_TRUE(results.errors[0].logged);
  EXPECT_FALSE(results.errors[1].logged);
}

TEST(Causes, OfADeclinedTestAreStoredAndReadFromEarlierResults) {
  const auto stored = [](const char* message) {
    return active::store(
        {.stops = {{.reason = active::Reason::declined, .message = message, .translated = true}}});
  };
  const auto is_translated = [](const std::string& text) {
    return active::restore(text)->stops.at(0).translated;
  };
  const auto earlier = [&](const char* message) {
    return replace_all(stored(message), R"(,"dma_translated":true)", "");
  };
  EXPECT_TRUE(is_translated(stored("in other words")));
  EXPECT_TRUE(is_translated(earlier("the IOMMU translates for gpu0, gpu1")));
  EXPECT_FALSE(is_translated(earlier("a GPU has fallen off the bus")));
}

} // namespace
} // namespace gpuvet
