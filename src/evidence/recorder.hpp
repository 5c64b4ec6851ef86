#pragma once

#include "base/root.hpp"
#include "base/worker.hpp"
#include "evidence/device_folder.hpp"
#include "evidence/evidence.hpp"

#include <functional>

namespace gpuvet {

// Takes readings inside a worker. Each is announced first, so that the parent knows which one hung.
class Recorder {
public:
  Recorder(const Root& root, Evidence& evidence, const Channel& channel)
      : m_root(root), m_evidence(evidence), m_channel(channel), m_device(root) {}

  const Root& root() const { return m_root; }
  const Evidence& evidence() const { return m_evidence; }

  // Calls `read` unless `key` has a reading already, a timed-out one included.
  const Reading& record(const std::string& key, const std::function<Reading()>& read);

  // These return what Evidence::text, link_name and list would.
  std::string file(const std::string& path, std::size_t most = 4 * k_mib);
  std::string link(const std::string& path);
  std::vector<std::string> list(const std::string& path);

private:
  const Root& m_root;
  Evidence& m_evidence;
  const Channel& m_channel;
  DeviceFolder m_device;
};

enum class AfterStall {
  stop,   // One hung call means that the rest would hang too, as in a driver.
  resume, // Run again, past the reading that hung.
};

// Runs `collect` in a worker and adds its readings to `evidence`. A reading that hangs or crashes is stored
// as that error. The result is an error when `collect` never reached its end.
Result<> gather(const Root& root, Evidence& evidence, Deadline deadline, AfterStall after_stall,
                const std::function<void(Recorder&)>& collect);

} // namespace gpuvet
