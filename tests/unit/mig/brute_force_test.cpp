// Compares the solver with a list of every layout that a board can have.

#include "mig/models.hpp"
#include "mig/solver.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <set>

namespace gpuvet::mig::brute_force {
namespace {

using Placed = std::pair<std::string, int>;
using Arrangement = std::set<Placed>;

bool is_allowed(const Profiles& profiles, const Arrangement& arrangement) {
  const auto count = [&](std::string_view ending) {
    return std::ranges::count_if(arrangement,
                                 [&](const Placed& placed) { return placed.first.ends_with(ending); });
  };
  return std::ranges::all_of(profiles,
                             [&](const Profile& profile) { return count(profile.name) <= profile.limit; }) &&
         count("+me") + count("+me.all") <= 1 &&
         (count("+me.all") == 0 || count("-me") + 1 == std::ssize(arrangement));
}

void extend(const Profiles& profiles, int unit, const Arrangement& so_far, std::vector<Arrangement>& all) {
  if (unit >= grid_units(profiles)) {
    if (is_allowed(profiles, so_far)) {
      all.push_back(so_far);
    }
    return;
  }
  extend(profiles, unit + 1, so_far, all);
  for (const Profile& profile : profiles) {
    if (std::ranges::count(profile.starts, unit) != 0) {
      Arrangement longer = so_far;
      longer.emplace(profile.name, unit);
      extend(profiles, unit + profile.size, longer, all);
    }
  }
}

std::vector<Arrangement> every_arrangement(const Profiles& profiles) {
  std::vector<Arrangement> all;
  extend(profiles, 0, {}, all);
  return all;
}

bool meets(const Arrangement& arrangement, const Requests& requests) {
  if (arrangement.size() != requests.size()) {
    return false;
  }
  Arrangement left = arrangement;
  for (const bool pinned : {true, false}) {
    for (const InstanceRequest& request : requests) {
      if (request.start.has_value() != pinned) {
        continue;
      }
      const auto found = std::ranges::find_if(left, [&](const Placed& placed) {
        return placed.first == request.name && request.start.value_or(placed.second) == placed.second;
      });
      if (found == left.end()) {
        return false;
      }
      left.erase(found);
    }
  }
  return true;
}

// How many busy instances go, and how many in all.
using Losses = std::pair<std::size_t, std::size_t>;

Losses losses(const Layout& present, const Arrangement& arrangement) {
  Losses lost;
  for (const Instance& instance : present) {
    if (!arrangement.contains({instance.profile, instance.start})) {
      lost.first += instance.busy() ? 1 : 0;
      ++lost.second;
    }
  }
  return lost;
}

Layout layout_of(const Profiles& profiles, const Arrangement& arrangement,
                 const std::function<bool()>& is_busy) {
  Layout layout;
  for (const auto& [name, start] : arrangement) {
    layout.push_back(
        {name, start, {{std::ranges::find(profiles, name, &Profile::name)->slices, 0, 0, is_busy()}}});
  }
  std::ranges::sort(layout, {}, &Instance::start);
  return layout;
}

std::size_t below(std::size_t limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, limit));
}

// A possible layout, often with one instance too many and with pins that may clash.
Requests random_requests(const Profiles& profiles, const std::vector<Arrangement>& all) {
  Requests requests;
  for (const auto& [name, start] : all[below(all.size())]) {
    requests.push_back({name});
  }
  if (below(2) == 0) {
    requests.push_back({profiles[below(profiles.size())].name});
  }
  for (InstanceRequest& request : requests) {
    if (const auto& starts = std::ranges::find(profiles, request.name, &Profile::name)->starts;
        below(6) == 0) {
      request.start = starts[below(starts.size())];
    }
  }
  return requests;
}

// Returns whether the case was feasible.
bool compare_one_case(const Profiles& profiles, const std::vector<Arrangement>& all) {
  const Layout present = layout_of(profiles, all[below(all.size())], [] { return below(5) == 0; });
  const Requests requests = random_requests(profiles, all);
  RC_LOG() << slice_map(profiles, present) << " to " << describe(requests);
  std::optional<Losses> fewest;
  for (const Arrangement& arrangement : all) {
    if (meets(arrangement, requests)) {
      fewest = std::min(fewest.value_or(losses(present, arrangement)), losses(present, arrangement));
    }
  }
  const auto solution = solve(profiles, present, requests);
  RC_ASSERT(solution.has_value() == fewest.has_value());
  if (!fewest) {
    return false;
  }
  Arrangement found;
  for (const Instance& instance : *solution) {
    found.emplace(instance.profile, instance.start);
  }
  RC_ASSERT(meets(found, requests) && std::ranges::count(all, found) == 1);
  RC_ASSERT(losses(present, found) == *fewest);
  RC_ASSERT(std::cmp_equal(std::ranges::count_if(edits_between(present, *solution), &Edit::destroys),
                           fewest->second));
  return true;
}

class MigBoard : public testing::TestWithParam<std::string> {};

TEST_P(MigBoard, SolverAgreesWithBruteForce) {
  const Profiles profiles = find_model(GetParam())->profiles;
  const auto all = every_arrangement(profiles);
  std::map<bool, int> outcomes;
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 3; ++round) {
      ++outcomes[compare_one_case(profiles, all)];
    }
  }));
  EXPECT_GT(outcomes[true], 0);
  EXPECT_GT(outcomes[false], 0);
}

std::vector<std::string> boards_with_known_placements() {
  std::vector<std::string> names;
  for (const Model& model : known_models()) {
    if (model.placements_seen) {
      names.push_back(model.name);
    }
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Known, MigBoard, testing::ValuesIn(boards_with_known_placements()));

} // namespace
} // namespace gpuvet::mig::brute_force
