#include "mig/models.hpp"
#include "mig/names.hpp"
#include "mig/section.hpp"
#include "mig/solver.hpp"

#include <gmock/gmock.h>

namespace gpuvet::mig {
namespace {

using testing::HasSubstr;

Profiles board(std::string_view name) {
  return find_model(name)->profiles;
}

Requests requests(std::string_view text) {
  return *parse_requests(text);
}

// The layout as a driver would report it, with every compute instance placed.
Layout existing(const Profiles& profiles, std::string_view text, const std::vector<int>& busy_starts = {}) {
  Layout layout = *solve(profiles, {}, requests(text));
  for (Instance& instance : layout) {
    int next = 0;
    for (Compute& compute : instance.compute) {
      compute.start = std::exchange(next, next + compute.slices);
    }
    instance.compute.front().busy = std::ranges::count(busy_starts, instance.start) != 0;
  }
  return layout;
}

std::string answer(const Profiles& profiles, std::string_view wanted, const Layout& present = {}) {
  const auto solution = solve(profiles, present, requests(wanted));
  return solution ? describe(pinned_requests(*solution)) : solution.error().message;
}

std::vector<std::string> steps(const Profiles& profiles, const Layout& present, std::string_view wanted) {
  std::vector<std::string> texts;
  for (const Edit& edit : edits_between(present, *solve(profiles, present, requests(wanted)))) {
    texts.push_back(fmt::format("{} -> {}", edit.before ? describe(*edit.before) : "",
                                edit.after ? describe(*edit.after) : ""));
  }
  return texts;
}

TEST(MigSolver, LeavesTheMostRoom) {
  EXPECT_EQ(answer(board("A100-40GB"), "3g.20gb"), "3g.20gb at 4");
  EXPECT_EQ(answer(board("A100-40GB"), "1g.5gb"), "1g.5gb at 6");
  EXPECT_EQ(answer(board("A100-40GB"), "1g.10gb,2g.10gb"), "2g.10gb at 4, 1g.10gb at 6");
  EXPECT_EQ(answer(board("RTX-PRO-6000"), "2x1g.24gb"), "1g.24gb at 0, 1g.24gb at 3");
}

TEST(MigSolver, DoesNotDependOnTheOrderOfRequests) {
  EXPECT_EQ(answer(board("A100-40GB"), "2x1g.5gb,2g.10gb,3g.20gb"),
            answer(board("A100-40GB"), "3g.20gb,1g.5gb,2g.10gb,1g.5gb"));
}

TEST(MigSolver, SaysWhyNothingFits) {
  const auto a100 = board("A100-40GB");
  EXPECT_THAT(answer(a100, "8x1g.5gb"), HasSubstr("at most 7 of 1g.5gb"));
  EXPECT_THAT(answer(a100, "4g.20gb,3g.20gb,1g.5gb"), HasSubstr("8 compute slices"));
  EXPECT_THAT(answer(a100, "2x3g.20gb,1g.5gb"), HasSubstr("9 units of memory"));
  EXPECT_THAT(answer(a100, "3g.20gb@2"), HasSubstr("only at 0, 4"));
  EXPECT_THAT(answer(a100, "4c.3g.20gb"), HasSubstr("no 4c compute instance"));
  EXPECT_EQ(answer(a100, "1g.5gb,4g.20gb,2g.10gb@2"),
            "these overlap wherever they go: 4g.20gb (4 wide, starts at 0); 2g.10gb (2 wide, pinned at 2)");
}

TEST(MigSolver, KnowsTheMediaEngines) {
  EXPECT_THAT(answer(board("A30"), "1g.6gb+me,2g.12gb+me"), HasSubstr("same media engines"));
  EXPECT_THAT(answer(board("RTX-PRO-6000"), "1g.24gb+me.all,1g.24gb+gfx"), HasSubstr("only -me profiles"));
  EXPECT_EQ(answer(board("RTX-PRO-6000"), "1g.24gb+me.all@9,2g.48gb-me"),
            "2g.48gb-me at 0, 1g.24gb+me.all at 9");
}

TEST(MigSolver, DestroysTheFewestBusyInstances) {
  const auto a100 = board("A100-40GB");
  const auto present = existing(a100, "1g.5gb@0,1g.5gb@1,1g.5gb@5", {0, 1, 5});
  auto edits = edits_between(present, *solve(a100, present, requests("3x1g.5gb,3g.20gb")));
  std::erase_if(edits, [](const Edit& edit) { return !edit.destroys(); });
  ASSERT_EQ(edits.size(), 1);
  EXPECT_EQ(describe(*edits.front().before), "1g.5gb at 5");
}

TEST(MigSolver, PacksComputeInstancesIntoFewGpuInstances) {
  const auto a100 = board("A100-40GB");
  EXPECT_EQ(answer(a100, "1c.3g.20gb,2c.3g.20gb"), "3g.20gb (2c, 1c) at 4");
  EXPECT_EQ(answer(a100, "2x2c.3g.20gb,2x1c.3g.20gb"), "3g.20gb (2c, 1c) at 0, 3g.20gb (2c, 1c) at 4");
  EXPECT_EQ(answer(a100, "2x1c.3g.20gb@0"), "3g.20gb (1c, 1c) at 0");
  EXPECT_THAT(answer(a100, "3x2c.3g.20gb"), HasSubstr("at most 2 of 3g.20gb"));
  EXPECT_THAT(answer(a100, "4x1c.3g.20gb@0"), HasSubstr("need 4 slices"));
}

TEST(MigSolver, ChangesComputeInstancesInsideAnInstanceThatStays) {
  const auto a100 = board("A100-40GB");
  const auto present = existing(a100, "3x1c.3g.20gb@4");
  EXPECT_THAT(steps(a100, present, "1c.3g.20gb,2c.3g.20gb"),
              testing::ElementsAre("3g.20gb (1c, 1c, 1c) at 4 -> 3g.20gb (1c) at 4",
                                   "3g.20gb (1c) at 4 -> 3g.20gb (2c, 1c) at 4"));
  // A 2c starts only at 0, where the busy one is.
  EXPECT_EQ(solve(a100, existing(a100, "3x1c.3g.20gb@4", {4}), requests("1c.3g.20gb,2c.3g.20gb"))->size(), 2);
}

TEST(MigSolver, KeepsComputeInstancesThatAreSpreadOut) {
  const auto a100 = board("A100-40GB");
  EXPECT_THAT(steps(a100, existing(a100, "1c.3g.20gb@0,1c.3g.20gb@4"), "2x1c.3g.20gb"), testing::IsEmpty());
}

TEST(MigSolver, TakesTheComputeProfileWithTheMostSms) {
  const Profiles offered{{.index = 0, .slices = 1, .sms = 18}, {.index = 7, .slices = 1, .sms = 30}};
  EXPECT_EQ(compute_profile_for(offered, {1})->index, 7);
  EXPECT_EQ(compute_profile_for(offered, {.slices = 1, .profile_index = 0})->index, 0);
}

TEST(MigSolver, WorksOnAGridThatNoBoardHasYet) {
  const Profiles profiles{
      {.name = "1g.1gb", .slices = 1, .limit = 10, .size = 2, .starts = {0, 1, 2, 3, 7, 8, 13, 18}},
      {.name = "3g.3gb", .slices = 3, .limit = 3, .size = 7, .starts = {0, 5, 11}}};
  EXPECT_EQ(answer(profiles, "2x3g.3gb,2x1g.1gb"), "3g.3gb at 0, 1g.1gb at 7, 3g.3gb at 11, 1g.1gb at 18");
}

TEST(MigNames, AreDerivedAsTheDriverGivesThem) {
  for (const auto& [name, mib] : {std::pair{"A100-40GB", 40960},
                                  {"A30", 24576},
                                  {"H100-80GB-SXM", 81559},
                                  {"H200", 143771},
                                  {"RTX-PRO-6000", 97887}}) {
    for (const Profile& profile : board(name)) {
      EXPECT_EQ(derived_name(profile, std::uint64_t{1} * mib << 20), profile.name);
    }
  }
}

TEST(MigNames, RejectMalformedText) {
  for (const char* text :
       {"", "1g", "g.5gb", "0g.5gb", "1g.5", "1g.5gb+", "1g.5gbme", "0c.1g.5gb", "1g.5gb+me-me", "-1g.5gb"}) {
    EXPECT_FALSE(parse_name(text)) << text;
  }
  EXPECT_EQ(parse_name("MIG 1C.2g.48GB+me.all")->instance, "2g.48gb+me.all");
}

} // namespace
} // namespace gpuvet::mig
