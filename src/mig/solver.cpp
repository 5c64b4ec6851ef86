#include "mig/solver.hpp"

#include "mig/packing.hpp"
#include "mig/wishes.hpp"

#include <algorithm>
#include <tuple>

namespace gpuvet::mig {
namespace {

// Each outweighs any number of the next.
constexpr long k_busy_worth = 1L << 20;
constexpr long k_compute_worth = 1L << 10;
constexpr long k_instance_worth = 1;

void add_spot(Piece& piece, Spot spot) {
  const auto known = std::ranges::find(piece.spots, spot.start, &Spot::start);
  if (known != piece.spots.end()) {
    *known = spot;
  } else {
    piece.spots.push_back(spot);
  }
}

Piece piece_for(const Profile& profile, std::optional<int> pin) {
  Piece piece{&profile};
  for (const int start : pin ? std::vector{*pin} : profile.starts) {
    add_spot(piece, {start});
  }
  return piece;
}

struct Filling {
  std::vector<Compute> compute;
  long worth = 0;
};

// Places compute instances within one GPU instance, keeping the most of those that are there.
std::optional<Filling> fill(const Profiles& profiles, const std::vector<Compute>& present,
                            std::vector<Compute> wanted) {
  std::vector<Piece> pieces;
  for (const Compute& compute : wanted) {
    const Profile* profile = compute_profile_for(profiles, compute);
    if (profile == nullptr) {
      return std::nullopt;
    }
    Piece& piece = pieces.emplace_back(piece_for(*profile, compute.start));
    for (const Compute& there : present) {
      if (there.start && satisfies(there, compute)) {
        add_spot(piece, {*there.start, there.busy ? k_busy_worth : k_compute_worth});
      }
    }
  }
  const auto packing = pack(profiles, pieces);
  if (!packing) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    Compute& compute = wanted[index];
    compute.start = packing->starts[index];
    const auto kept =
        std::ranges::find_if(present, [&](const Compute& there) { return satisfies(there, compute); });
    compute = kept == present.end() ? compute : *kept;
  }
  std::ranges::sort(wanted, {}, &Compute::start);
  return Filling{std::move(wanted), packing->worth};
}

std::vector<Compute> compute_of(const Wish& wish) {
  std::vector<Compute> compute;
  compute.reserve(wish.compute.size());
  for (const int slices : wish.compute) {
    compute.push_back({slices});
  }
  return compute;
}

struct Candidate {
  Layout layout;
  long worth = 0;
  std::vector<int> room;

  // Compute instances are not spread over more GPU instances than they need, unless that saves one of them.
  auto rank() const { return std::tuple(worth / k_compute_worth, -std::ssize(layout), worth, room); }
};

std::optional<Candidate> arrange(const Profiles& profiles, const Layout& present, const Wishes& wishes) {
  std::vector<Piece> pieces;
  std::vector<Layout> reused(wishes.size()); // What each present instance becomes, if it meets that wish.
  for (std::size_t index = 0; index < wishes.size(); ++index) {
    const Wish& wish = wishes[index];
    Piece& piece = pieces.emplace_back(piece_for(*wish.profile, wish.start));
    const Profiles inner = compute_profiles_for(*wish.profile, present);
    if (!fill(inner, {}, compute_of(wish))) {
      return std::nullopt;
    }
    for (const Instance& there : present) {
      if (there.profile != wish.profile->name || wish.start.value_or(there.start) != there.start) {
        continue;
      }
      if (auto filling = fill(inner, there.compute, compute_of(wish))) {
        add_spot(piece, {there.start, filling->worth + k_instance_worth});
        reused[index].push_back({there.profile, there.start, std::move(filling->compute)});
      }
    }
  }
  auto packing = pack(profiles, pieces);
  if (!packing) {
    return std::nullopt;
  }
  Candidate candidate{{}, packing->worth, std::move(packing->room)};
  for (std::size_t index = 0; index < wishes.size(); ++index) {
    const int start = packing->starts[index];
    const auto kept = std::ranges::find(reused[index], start, &Instance::start);
    candidate.layout.push_back(kept != reused[index].end()
                                   ? *kept
                                   : Instance{wishes[index].profile->name, start, compute_of(wishes[index])});
  }
  std::ranges::sort(candidate.layout, {}, &Instance::start);
  return candidate;
}

std::string why_not(const Profiles& profiles, const Layout& present, const Wishes& wishes) {
  if (auto limit = broken_limit(profiles, wishes)) {
    return std::move(*limit);
  }
  for (const Wish& wish : wishes) {
    if (!fill(compute_profiles_for(*wish.profile, present), {}, compute_of(wish))) {
      return "the compute instances overlap wherever they go in " +
             describe(Requests{{wish.profile->name, wish.start, wish.compute}});
    }
  }
  return no_arrangement(profiles, wishes);
}

} // namespace

Result<Layout> solve(const Profiles& profiles, const Layout& present, const Requests& requests) {
  if (grid_units(profiles) > k_most_units) {
    return failure(Error::Kind::failed, "the GPU has {} units of memory, and gpuvet handles {}",
                   grid_units(profiles), k_most_units);
  }
  const auto ways = TRY(wishes_for(profiles, present, requests));
  std::optional<Candidate> best;
  for (const Wishes& wishes : ways) {
    auto candidate = broken_limit(profiles, wishes) ? std::nullopt : arrange(profiles, present, wishes);
    if (candidate && (!best || candidate->rank() > best->rank())) {
      best = std::move(candidate);
    }
  }
  if (!best) {
    return failure(Error::Kind::failed, "{}", why_not(profiles, present, ways.front()));
  }
  return std::move(best->layout);
}

Result<std::vector<Compute>> place_compute(const Profiles& compute_profiles, std::vector<Compute> wanted) {
  auto filling = fill(compute_profiles, {}, std::move(wanted));
  if (!filling) {
    return failure(Error::Kind::failed, "the driver offers no place for these compute instances");
  }
  return std::move(filling->compute);
}

const Profile* compute_profile_for(const Profiles& compute_profiles, const Compute& compute) {
  const Profile* best = nullptr;
  for (const Profile& profile : compute_profiles) {
    if (profile.slices == compute.slices && compute.profile_index.value_or(profile.index) == profile.index &&
        (best == nullptr || profile.sms > best->sms)) {
      best = &profile;
    }
  }
  return best;
}

int still_fit(const Profiles& profiles, const Layout& layout, const Profile& profile) {
  Wishes wishes;
  Units taken = 0;
  for (const Instance& instance : layout) {
    if (const auto known = std::ranges::find(profiles, instance.profile, &Profile::name);
        known != profiles.end()) {
      wishes.push_back({&*known});
      taken |= units_at(instance.start, known->size);
    }
  }
  const int places = places_for(profile, taken);
  int count = 0;
  for (wishes.push_back({&profile}); count < places && !broken_limit(profiles, wishes); ++count) {
    wishes.push_back({&profile});
  }
  return count;
}

} // namespace gpuvet::mig
