#include "cuda/collective.hpp"

#include "cuda/state.hpp"

#include <algorithm>
#include <cstring>

namespace gpusim {

std::optional<int> current_ordinal() {
  const auto found =
      std::ranges::find_if(devices(), [](const auto& device) { return &device == current_context(); });
  return found == devices().end() ? std::nullopt : std::optional(static_cast<int>(found - devices().begin()));
}

PeerPath peer_path(int from_ordinal, int to_ordinal) {
  Context from = &devices().at(from_ordinal);
  Context to = &devices().at(to_ordinal);
  const Gpu& gpu = server().gpus[from->gpu];
  const Route& route = gpu.routes[to->gpu];
  const std::string& fault = peer_fault(from, to);
  const bool nvlink = route.p2p[2] == 0;
  // Multicast came with Hopper's NVSwitches, as did the registration with the fabric.
  const bool multicast = nvlink && gpu.fabric && std::ranges::any_of(gpu.nvlinks, &NvLink::to_switch);
  return {can_access(from, to), nvlink, multicast, !fault.empty() && fault != "slow", route.level};
}

std::span<const unsigned> ring_input(Stream stream, Pointer input, std::size_t words) {
  const std::size_t bytes = words * sizeof(unsigned);
  finish(stream);
  const auto landing = reach(stream, input, bytes, Access::read);
  return {landing ? reinterpret_cast<const unsigned*>(landing->bytes) : nullptr,
          landing ? computed(bytes) / sizeof(unsigned) : 0};
}

void ring_output(std::span<const RingMember> ring, Stream stream, Pointer output,
                 std::span<const unsigned> sum, std::size_t words) {
  constexpr std::size_t k_largest_small_message = std::size_t{1} << 20;
  const std::size_t bytes = words * sizeof(unsigned);
  const auto steps = static_cast<double>(2 * (ring.size() - 1));
  double seconds = 0;
  bool damages = runtime().nccl_fault == "small-messages" && bytes <= k_largest_small_message;
  for (std::size_t i = 0; i < ring.size(); ++i) {
    Context from = &devices().at(ring[i].ordinal);
    Context to = &devices().at(ring[(i + 1) % ring.size()].ordinal);
    const bool direct = ring[i].sends_directly;
    const Cost cost = direct ? direct_cost(from->gpu, to->gpu) : staged_cost(from->gpu, to->gpu);
    seconds = std::max(seconds, steps * cost.seconds(bytes / ring.size()));
    const std::string fault = direct ? peer_fault(from, to) : "";
    // NCCL's kernels wait for each other's flags, so writes that go astray hang them.
    stream->stuck = stream->stuck || fault == "hang" || fault == "lost-writes" || fault == "mirror" ||
                    fault == "stale-flag";
    damages = damages || fault == "corrupt" || runtime().gpus[from->gpu].fault == "link";
  }
  if (const auto landing = reach(stream, output, bytes, Access::write)) {
    std::memcpy(landing->bytes, sum.data(), sum.size_bytes());
    apply_damage({.damages = damages}, *landing, bytes);
  }
  stream->clock += seconds;
}

} // namespace gpusim
