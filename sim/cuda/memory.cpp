// Each device's own memory, and what becomes of an access to another's.

#include "cuda/state.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <utility>

#include <sys/mman.h>

namespace gpusim {
namespace {

// No CPU can follow these addresses, so a host that tries to crashes, as it would with a GPU.
constexpr Pointer k_first_device_address = 0x5117ULL << 48;
constexpr Pointer k_gap_between_allocations = 2 << 20;

struct Allocation {
  Context owner = nullptr;
  std::size_t size = 0;
  std::uint64_t start = 0; // in the device's memory, as if that were handed out from the bottom
  char* bytes = nullptr;
  char* elsewhere = nullptr; // where a faulty peer mapping leads
};

std::map<Pointer, Allocation>& allocations() {
  static std::map<Pointer, Allocation> by_address;
  return by_address;
}

// Pages that nobody touches cost nothing.
char* backing(char*& bytes, std::size_t size) {
  if (bytes == nullptr) {
    void* mapped =
        ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapped == MAP_FAILED) {
      std::abort();
    }
    ::madvise(mapped, size, MADV_NOHUGEPAGE);
    bytes = static_cast<char*>(mapped);
  }
  return bytes;
}

struct Place {
  Allocation* allocation = nullptr;
  std::size_t offset = 0;

  char* real() const { return backing(allocation->bytes, allocation->size) + offset; }
  char* wrong() const { return backing(allocation->elsewhere, allocation->size) + offset; }
};

std::optional<Place> find_place(Pointer pointer, std::size_t bytes) {
  const auto next = allocations().upper_bound(pointer);
  const auto entry = next == allocations().begin() ? allocations().end() : std::prev(next);
  if (entry == allocations().end() || pointer + bytes > entry->first + entry->second.size) {
    poisoned() = true;
    return std::nullopt;
  }
  return Place{&entry->second, pointer - entry->first};
}

// The description can make counters rise, or the kernel log, once there is traffic.
void leave_traces() {
  static bool done = false;
  if (!std::exchange(done, true)) {
    for (const auto& [path, content] : runtime().traffic_writes) {
      if (path == "/dev/kmsg") {
        std::ofstream(root() + path, std::ios::app) << content;
      } else { // The simulated kernel lets no program write to a counter, so the file is replaced.
        std::ofstream(root() + "/sim/trace") << content;
        std::rename((root() + "/sim/trace").c_str(), (root() + path).c_str());
      }
    }
  }
}

std::optional<Landing> reach_peer(Stream stream, const Place& place, Access access) {
  Context self = stream->context;
  Context owner = place.allocation->owner;
  const std::string& fault = peer_fault(self, owner);
  poisoned() = poisoned() || !self->peers.contains(owner);
  stream->stuck = stream->stuck || fault == "hang";
  if (poisoned() || stream->stuck) {
    return std::nullopt;
  }
  leave_traces();
  const bool astray = fault == "mirror" || (fault == "lost-writes" && access != Access::read) ||
                      (fault == "stale-flag" && access == Access::flag) ||
                      (fault == "lost-atomics" && access == Access::atomic);
  return Landing{astray ? place.wrong() : place.real(), direct_cost(self->gpu, owner->gpu),
                 fault == "corrupt" || is_worn(self->gpu, "peer")};
}

} // namespace

Context& current_context() {
  static Context current = nullptr;
  return current;
}

bool& poisoned() {
  static bool flag = false;
  return flag;
}

Pointer allocate(Context owner, std::size_t bytes) {
  static Pointer next = k_first_device_address;
  Allocation allocation{owner, bytes};
  Pointer address = next;
  if (owner == nullptr) {
    address = reinterpret_cast<Pointer>(backing(allocation.bytes, bytes));
  } else {
    const std::uint64_t limit = runtime().isolates ? owner->memory : server().gpus[owner->gpu].memory;
    if (bytes > limit - owner->allocated) {
      return 0;
    }
    allocation.start = owner->allocated;
    owner->allocated += bytes;
    next += (bytes / k_gap_between_allocations + 2) * k_gap_between_allocations;
  }
  allocations()[address] = allocation;
  return address;
}

bool release(Pointer pointer) {
  const auto entry = allocations().extract(pointer);
  if (entry.empty()) {
    return false;
  }
  const Allocation& allocation = entry.mapped();
  for (char* bytes : {allocation.bytes, allocation.elsewhere}) {
    if (bytes != nullptr) {
      ::munmap(bytes, allocation.size);
    }
  }
  if (allocation.owner != nullptr) {
    allocation.owner->allocated -= allocation.size;
  }
  return true;
}

std::size_t computed(std::size_t bytes) {
  return std::min<std::size_t>(bytes, runtime().computed);
}

std::optional<Landing> reach(Stream stream, Pointer pointer, std::size_t bytes, Access access) {
  const auto place = find_place(pointer, bytes);
  if (!place) {
    return std::nullopt;
  }
  const std::size_t gpu = stream->context->gpu;
  const std::string& fault = runtime().gpus[gpu].fault;
  if (place->allocation->owner == nullptr) {
    return Landing{place->real(), host_cost(gpu), fault == "link" || is_worn(gpu, "link")};
  }
  if (place->allocation->owner == stream->context) {
    const auto cell = runtime().gpus[gpu].wear.bad_cell;
    const std::uint64_t start = place->allocation->start + place->offset;
    const bool meets_cell = cell >= start && cell < start + bytes;
    return Landing{place->real(), local_cost(), fault == "memory" || meets_cell || is_worn(gpu, "memory")};
  }
  return reach_peer(stream, *place, access);
}

void apply_damage(const Landing& source, const Landing& target, std::size_t bytes) {
  constexpr std::size_t victim = 20'000; // past the small transfers that carry results
  if ((source.damages || target.damages) && computed(bytes) > victim) {
    target.bytes[victim] ^= 0x10;
  }
}

void copy_bytes(Stream stream, Pointer target, Pointer source, std::size_t bytes) {
  const auto to_place = find_place(target, bytes);
  const auto from_place = find_place(source, bytes);
  if (!to_place || !from_place) {
    return;
  }
  Context self = stream->context;
  for (Context owner : {to_place->allocation->owner, from_place->allocation->owner}) {
    if (owner != nullptr && owner != self && !self->peers.contains(owner)) {
      const auto bad_link = [](Context end) { return runtime().gpus[end->gpu].fault == "link"; };
      std::memmove(to_place->real(), from_place->real(), computed(bytes));
      apply_damage({.damages = bad_link(self) || bad_link(owner)}, {to_place->real()}, bytes);
      stream->clock += staged_cost(self->gpu, owner->gpu).seconds(bytes);
      return;
    }
  }
  const auto from = reach(stream, source, bytes, Access::read);
  const auto to = reach(stream, target, bytes, Access::write);
  if (from && to) {
    std::memmove(to->bytes, from->bytes, computed(bytes));
    apply_damage(*from, *to, bytes);
    stream->clock += std::max(from->cost.seconds(bytes), to->cost.seconds(bytes));
  }
}

} // namespace gpusim
