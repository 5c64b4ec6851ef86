#include "base/units.hpp"
#include "pci/address_space.hpp"
#include "pci/link.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace gpuvet::pci {
namespace {

TEST(LinkCeiling, FollowsEncodingAndPacketOverhead) {
  EXPECT_NEAR(payload_ceiling(1, 16, 128), 3.37e9, 0.005e9);
  EXPECT_NEAR(payload_ceiling(2, 16, 128), 6.74e9, 0.005e9);
  EXPECT_NEAR(payload_ceiling(4, 16, 512), 30.10e9, 0.005e9);
  EXPECT_NEAR(payload_ceiling(5, 16, 256), 57.61e9, 0.005e9);
}

TEST(AddressDemand, AnOverhangCostsAWholeAlignmentExceptAtTheEnd) {
  const Demand window{128 * k_gib + 48 * k_mib, 128 * k_gib};
  EXPECT_EQ(pack(std::vector(8, window)).size, 7 * (256 * k_gib) + window.size);
  EXPECT_FALSE(pack({window, Demand{.exact = false}}).exact);
}

TEST(AddressDemand, PlainBarsLeaveNoGapsInAnyOrder) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Demand> bars;
    std::uint64_t sum = 0;
    for (const int power : *rc::gen::container<std::vector<int>>(rc::gen::inRange(4, 40))) {
      bars.push_back({std::uint64_t{1} << power, std::uint64_t{1} << power});
      sum += bars.back().size;
    }
    RC_ASSERT(pack(bars).size == sum);
  }));
}

} // namespace
} // namespace gpuvet::pci
