#include "evidence/device_names.hpp"

#include <gmock/gmock.h>

namespace gpuvet {
namespace {

constexpr std::string_view k_id_database =
    "# comment\n\n"
    "0001  First\n\t0002  One\n"
    "10de  Middle\n\t0001  Small\n\t\t10de 0003  A board\n# note\n\t0003  Large\n"
    "ffff  Last\n\t0003  End\n\n"
    "C 03  Display controller\n\t00  VGA\n";

TEST(DeviceNames, FindsEveryVendorAndNothingElse) {
  EXPECT_EQ(name_in(vendor_section(k_id_database, 0x0001), 2), "First One");
  EXPECT_EQ(name_in(vendor_section(k_id_database, 0x10de), 3), "Middle Large");
  EXPECT_EQ(name_in(vendor_section(k_id_database, 0xffff), 3), "Last End");
  EXPECT_EQ(name_in(vendor_section(k_id_database, 0x0001), 3), "First Device 0003");
  EXPECT_EQ(name_in(vendor_section(k_id_database, 0x2000), 3), "");
  EXPECT_EQ(name_in(vendor_section("", 0x10de), 3), "");
}

} // namespace
} // namespace gpuvet
