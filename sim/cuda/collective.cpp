#include "cuda/collective.hpp"

#include "cuda/state.hpp"

#include <algorithm>
#include <cstring>

namespace gpusim {

PeerPath peer_path(int from_ordinal, int to_ordinal) {
  Context from = &devices().at(from_ordinal);
  Context to = &devices().at(to_ordinal);
  const Route& route = server().gpus[from->gpu].routes[to->gpu];
  const std::string& fault = peer_fault(from, to);
  return {can_access(from, to), route.p2p[2] == 0, !fault.empty() && fault != "slow", route.level};
}

void ring_all_reduce(std::span<const RingMember> ring, std::size_t words) {
  const std::size_t bytes = words * sizeof(unsigned);
  const auto steps = static_cast<double>(2 * (ring.size() - 1));
  std::vector<unsigned> sum(computed(bytes) / sizeof(unsigned));
  double seconds = 0;
  bool stuck = false;
  bool damages = false;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    const RingMember& member = ring[i];
    finish(member.stream);
    if (const auto input = reach(member.stream, member.input, bytes, Access::read)) {
      const auto* terms = reinterpret_cast<const unsigned*>(input->bytes);
      std::ranges::transform(sum, std::span(terms, sum.size()), sum.begin(), std::plus());
    }
    Context from = member.stream->context;
    Context to = ring[(i + 1) % ring.size()].stream->context;
    const Cost cost =
        member.sends_directly ? direct_cost(from->gpu, to->gpu) : staged_cost(from->gpu, to->gpu);
    seconds = std::max(seconds, steps * cost.seconds(bytes / ring.size()));
    const std::string fault = member.sends_directly ? peer_fault(from, to) : "";
    // NCCL's kernels wait for each other's flags, so writes that go astray hang them.
    stuck = stuck || fault == "hang" || fault == "lost-writes" || fault == "mirror" || fault == "stale-flag";
    damages = damages || fault == "corrupt" || runtime().gpus[from->gpu].fault == "link";
  }
  for (const RingMember& member : ring) {
    if (const auto output = reach(member.stream, member.output, bytes, Access::write)) {
      std::memcpy(output->bytes, sum.data(), computed(bytes));
      apply_damage({.damages = damages}, *output, bytes);
    }
    member.stream->clock += seconds;
    member.stream->stuck = stuck;
  }
}

} // namespace gpusim
