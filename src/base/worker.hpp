#pragma once

#include "base/descriptor.hpp"
#include "base/units.hpp"

#include <functional>
#include <string_view>

namespace gpuvet {

// A worker's way to tell its parent what it has found so far.
class Channel {
public:
  explicit Channel(Descriptor pipe) : m_pipe(std::move(pipe)) {}

  void send(std::string_view message) const;

private:
  Descriptor m_pipe;
};

// Closes every descriptor but one, and points the standard ones at /dev/null. A child that stays behind with
// stdout or a lock would hang whoever waits on them.
void release_descriptors(int keep);

// The parts of run_worker, for whoever listens to several workers at once.
struct StartedWorker {
  int pid = 0;
  Descriptor pipe;
};
Result<StartedWorker> start_worker(const std::function<void(const Channel&)>& work);
// Hands on each whole message in `pending`, which holds what was read from the pipe, and takes it out.
void deliver_frames(std::string& pending, const std::function<void(std::string_view)>& receive);
// Waits briefly for a worker that has closed its pipe or been killed. The error says how it died.
Result<> collect_worker(int pid);

struct Deadline {
  Duration total;
  Duration silence = total; // The longest wait for the next message.
};

// Runs `work` in a forked child and hands each message to `receive` as it comes. The error is `timed_out`
// when a deadline passed, and `failed` when the child crashed. A child stuck in the kernel cannot be killed,
// so it is left behind, holding none of the parent's descriptors.
Result<> run_worker(Deadline deadline, const std::function<void(const Channel&)>& work,
                    const std::function<void(std::string_view)>& receive);

} // namespace gpuvet
