#include "base/scanner.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <gmock/gmock.h>

namespace gpuvet {
namespace {

using testing::ElementsAre;

TEST(Text, NumbersMustBeWhole) {
  EXPECT_EQ(parse_hex("0x10de\n"), 0x10deU);
  EXPECT_EQ(parse_decimal("12x"), std::nullopt);
  EXPECT_EQ(parse_decimal("-1"), std::nullopt);
  EXPECT_EQ(parse_decimal("99999999999999999999"), std::nullopt);
}

TEST(Text, PrintableKeepsUtf8AndDisarmsEscapes) {
  EXPECT_EQ(printable("caf\xc3\xa9\t\x1b[2J\xc2\x9b\xff"), "caf\xc3\xa9 ?[2J???");
}

TEST(Text, LongListsAreShortened) {
  EXPECT_EQ(join_some({"a"}), "a");
  EXPECT_EQ(join_some({"a", "b", "c"}), "a, b and c");
  EXPECT_EQ(join_some({"a", "b", "c", "d"}, 2), "a, b and 2 more");
}

TEST(Text, NearestWordsOffersOnlyCloseOnes) {
  EXPECT_THAT(nearest_words("gpu-lots", {"gpu-lost", "no-gpu"}), ElementsAre("gpu-lost"));
  EXPECT_THAT(nearest_words("banana", {"gpu-lost", "no-gpu"}), ElementsAre());
}

TEST(Scanner, AFailedStepConsumesNothing) {
  Scanner scanner("0x1ff rest");
  EXPECT_EQ(scanner.hex<std::uint8_t>(), std::nullopt);
  EXPECT_EQ(scanner.hex<std::uint16_t>(), 0x1ff);
  EXPECT_FALSE(scanner.skip_past("missing"));
  EXPECT_EQ(scanner.word(), "rest");
}

TEST(Units, SizesAreBinaryHoweverTheyAreSpelt) {
  for (const char* text : {"32G", "32GB", "32 GiB", "32768m", "34359738368"}) {
    EXPECT_EQ(parse_size(text), 32 * k_gib) << text;
  }
  EXPECT_EQ(parse_size("1.5G"), 1536 * k_mib);
  EXPECT_EQ(parse_size("32 gallons"), std::nullopt);
  EXPECT_EQ(parse_size("64EB"), std::nullopt);
  EXPECT_EQ(format_size(256 * k_mib), "256 MiB");
  EXPECT_EQ(format_size(16416 * k_mib), "16.03 GiB");
}

TEST(Units, Durations) {
  EXPECT_EQ(parse_duration("1.5"), Duration(1500));
  EXPECT_EQ(parse_duration("10m"), Duration(600'000));
  EXPECT_EQ(parse_duration("soon"), std::nullopt);
}

} // namespace
} // namespace gpuvet
