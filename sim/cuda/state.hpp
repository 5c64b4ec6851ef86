#pragma once

#include "common/calls.hpp"
#include "cuda/routes.hpp"
#include "nvidia/cuda_abi.hpp"

#include <deque>
#include <set>

// The simulated driver's objects. It serves one thread, as gpuvet's workers use it.
namespace gpuvet::cuda {

// A device, and its primary context.
struct OpaqueContext {
  std::size_t gpu = 0; // in Server::gpus
  std::string uuid;
  std::string name;
  std::uint64_t memory = 0;
  bool mig = false;
  std::uint64_t allocated = 0;
  std::set<Context> peers;
};

struct OpaqueStream {
  Context context = nullptr;
  std::deque<std::function<void()>> queue;
  double clock = 0; // seconds of modelled work
  bool stuck = false;
};

struct OpaqueEvent {
  Context context = nullptr;
  std::optional<double> time;
};

struct OpaqueModule {
  std::string ptx;
};

struct OpaqueKernel {
  // Reads the parameters, and queues the work.
  void (*launch)(Stream stream, unsigned long long threads, void** parameters);
};

} // namespace gpuvet::cuda

namespace gpusim {

using gpuvet::cuda::Context;
using gpuvet::cuda::Pointer;
using gpuvet::cuda::Stream;

// The devices that this process sees, by ordinal. Empty before cuInit.
std::deque<gpuvet::cuda::OpaqueContext>& devices();
gpuvet::cuda::Status find_devices();
Context& current_context();
bool can_access(Context from, Context to);
// From the description: "mirror", or empty.
const std::string& peer_fault(Context from, Context to);

// `owner` is null for pinned host memory. The result is zero when there is no room.
Pointer allocate(Context owner, std::size_t bytes);
bool release(Pointer pointer);

enum class Access { read, write, atomic, flag };

// Where an access really lands, and what it costs.
struct Landing {
  char* bytes = nullptr;
  Cost cost;
  bool damages = false;
};

// An access through the stream's own mappings. Nothing means that the process is now poisoned, or the stream
// stuck. Only the first computed(bytes) are backed.
std::optional<Landing> reach(Stream stream, Pointer pointer, std::size_t bytes, Access access);
std::size_t computed(std::size_t bytes);
// Flips a bit of what was moved, if either end of the way damages data.
void apply_damage(const Landing& source, const Landing& target, std::size_t bytes);
// It goes through the host where the stream's GPU has no access to a peer's memory.
void copy_bytes(Stream stream, Pointer target, Pointer source, std::size_t bytes);

// An illegal address makes every later call fail.
bool& poisoned();

Stream create_stream(Context context);
// Runs the work of every stream until that of `stream` is done. A stuck stream never is.
void finish(Stream stream);
// Lets the other streams run, and gives the time in nanoseconds.
unsigned long long wait_a_moment();
// How long the streams of this process have kept the GPU busy. The simulated NVML asks too.
GPUSIM_EXPORT double gpusim_seconds_of_work(std::size_t gpu);
// Whether the GPU has this late fault, and its time has come.
bool is_worn(std::size_t gpu, std::string_view fault);

gpuvet::cuda::Kernel find_kernel(std::string_view name);

} // namespace gpusim
