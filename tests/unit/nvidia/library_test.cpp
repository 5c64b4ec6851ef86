#include "nvidia/library.hpp"
#include "simulated_server.hpp"

#include <gmock/gmock.h>

namespace gpuvet {
namespace {

TEST(Library, FindsWhatTheHostHasAndLeavesTheRestNull) {
  const auto library = Library::load(Root(), "libm.so.6");
  ASSERT_TRUE(library);
  double (*function)(double) = nullptr;
  library->find("sqrt", function);
  EXPECT_EQ(function(9), 3);
  library->find("no_such_function", function);
  EXPECT_EQ(function, nullptr);
}

TEST(Library, ASimulatedRootNeverFallsBackToTheHost) {
  EXPECT_TRUE(Library::load(Root("/nonexistent"), "libm.so.6").is(Error::Kind::absent));
}

TEST(Library, ADamagedFileIsNotMistakenForAMissingOne) {
  const SimulatedServer server("files: {/usr/lib/libdamaged.so: not a library}");
  EXPECT_TRUE(Library::load(server.root(), "libdamaged.so").is(Error::Kind::failed));
}

} // namespace
} // namespace gpuvet
