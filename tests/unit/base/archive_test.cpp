#include "base/gzip.hpp"
#include "base/sha256.hpp"
#include "base/tar.hpp"
#include "base/units.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace gpuvet {
namespace {

TEST(Archive, AnyFilesComeBackAsTheyWentIn) {
  EXPECT_TRUE(rc::check([] {
    Archive files;
    for (const auto& content : *rc::gen::arbitrary<std::vector<std::string>>()) {
      files[std::string(*rc::gen::inRange<std::size_t>(1, 1100), 'n')] = content;
    }
    RC_ASSERT(*read_tar(gunzip(*gzip(write_tar(files, 0)), k_gib)->bytes) == files);
  }));
}

TEST(Archive, EveryCutBeforeTheEndMarkIsNoticed) {
  const auto whole = write_tar({{"a", "one"}, {std::string(150, 'b'), "two"}}, 0);
  for (std::size_t length = 0; length < whole.size() - 512; length += 7) {
    EXPECT_FALSE(read_tar(whole.substr(0, length))) << length;
  }
}

TEST(Archive, UnpackingStopsAtTheLimit) {
  EXPECT_THAT(gunzip(*gzip(std::string(2 * k_mib, 'x')), k_mib).error().message,
              testing::HasSubstr("limit of 1 MiB"));
}

TEST(Sha256, MatchesTheStandardsExample) {
  EXPECT_EQ(sha256("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

} // namespace
} // namespace gpuvet
