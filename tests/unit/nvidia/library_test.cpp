#include "nvidia/library.hpp"
#include "simulated_server.hpp"

#include <gmock/gmock.h>

#include <cstdlib>

#include <dlfcn.h>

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

// Succeeds when Library passes over a file in the working directory that plain dlopen takes.
[[noreturn]] void load_beside_a_planted_library() {
  bool passed_over = false;
  {
    const SimulatedServer server("{}");
    std::filesystem::current_path(server.root().resolve("/"));
    std::filesystem::create_symlink(GPUVET_BUILD_FOLDER "/sim/libnvidia-ml.so.1", "libplanted.so");
    passed_over = Library::load(Root(), "libplanted.so").is(Error::Kind::absent) &&
                  ::dlopen("libplanted.so", RTLD_NOW) != nullptr;
  }
  std::_Exit(passed_over ? 0 : 1);
}

TEST(Library, NeverComesFromTheWorkingDirectory) {
  // The loader reads its search path at start-up, and this style runs the statement in a new process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const char* earlier = std::getenv("LD_LIBRARY_PATH");
  const std::string search_path = earlier != nullptr ? earlier : "";
  ::setenv("LD_LIBRARY_PATH", (search_path + ":.").c_str(), 1);
  EXPECT_EXIT(load_beside_a_planted_library(), testing::ExitedWithCode(0), "");
  ::setenv("LD_LIBRARY_PATH", search_path.c_str(), 1);
}

} // namespace
} // namespace gpuvet
