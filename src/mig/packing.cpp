#include "mig/packing.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <tuple>

namespace gpuvet::mig {
namespace {

class Search {
public:
  Search(const Profiles& profiles, const std::vector<Piece>& pieces)
      : m_pieces(pieces), m_order(pieces.size()), m_twins(pieces.size()), m_chosen(pieces.size()) {
    for (const Profile& profile : profiles) {
      m_yardsticks.push_back(&profile);
    }
    std::ranges::stable_sort(m_yardsticks, std::greater(), [](const Profile* profile) {
      return std::pair(profile->slices, profile->size);
    });
    if (!m_yardsticks.empty()) {
      std::rotate(m_yardsticks.begin(), m_yardsticks.end() - 1, m_yardsticks.end());
    }
    // The pieces with the fewest choices go first, so that a dead end shows early.
    std::iota(m_order.begin(), m_order.end(), 0);
    std::ranges::stable_sort(m_order, {}, [&](std::size_t piece) { return pieces[piece].spots.size(); });
    for (std::size_t later = 0; later < m_order.size(); ++later) {
      for (std::size_t earlier = 0; earlier < later; ++earlier) {
        if (pieces[m_order[earlier]] == pieces[m_order[later]]) {
          m_twins[m_order[later]] = m_order[earlier];
        }
      }
    }
  }

  std::optional<Packing> run() {
    place(0, 0, 0);
    return std::move(m_best);
  }

private:
  void place(std::size_t depth, Units taken, long worth) {
    if (depth == m_order.size()) {
      consider(taken, worth);
      return;
    }
    const std::size_t index = m_order[depth];
    const Piece& piece = m_pieces[index];
    // Swapping two equal pieces gives nothing new, so they take their spots in order.
    const auto twin = m_twins[index];
    for (std::size_t spot = twin ? m_chosen[*twin] + 1 : 0; spot < piece.spots.size(); ++spot) {
      const Units units = units_at(piece.spots[spot].start, piece.profile->size);
      if ((units & taken) == 0) {
        m_chosen[index] = spot;
        place(depth + 1, taken | units, worth + piece.spots[spot].worth);
      }
    }
  }

  void consider(Units taken, long worth) {
    if (m_best && worth < m_best->worth) {
      return;
    }
    Packing packing{.worth = worth};
    for (const Profile* profile : m_yardsticks) {
      packing.room.push_back(places_for(*profile, taken));
    }
    if (!m_best || std::tie(worth, packing.room) > std::tie(m_best->worth, m_best->room)) {
      for (std::size_t index = 0; index < m_pieces.size(); ++index) {
        packing.starts.push_back(m_pieces[index].spots[m_chosen[index]].start);
      }
      m_best = std::move(packing);
    }
  }

  const std::vector<Piece>& m_pieces;
  std::vector<const Profile*> m_yardsticks;
  std::vector<std::size_t> m_order;
  std::vector<std::optional<std::size_t>> m_twins; // The last equal piece that is placed before this one.
  std::vector<std::size_t> m_chosen;
  std::optional<Packing> m_best;
};

} // namespace

Units units_at(int start, int size) {
  if (start < 0 || start >= k_most_units || size <= 0) {
    return 0;
  }
  return (size >= k_most_units ? ~Units{0} : (Units{1} << size) - 1) << start;
}

std::optional<Packing> pack(const Profiles& profiles, const std::vector<Piece>& pieces) {
  return Search(profiles, pieces).run();
}

int places_for(const Profile& profile, Units taken) {
  Units starts = 0;
  for (const int start : profile.starts) {
    starts |= units_at(start, 1);
  }
  // All are of one size, so taking the lowest free start each time gives the most.
  int count = 0;
  for (; starts != 0 && count < profile.limit; starts &= starts - 1) {
    if (const Units units = units_at(std::countr_zero(starts), profile.size); (units & taken) == 0) {
      taken |= units;
      ++count;
    }
  }
  return count;
}

} // namespace gpuvet::mig
