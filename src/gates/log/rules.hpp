#pragma once

#include "gates/rule.hpp"

namespace gpuvet::logs {

void check_sxids(const Facts& facts, Findings& findings);
Coverage covers_sxids(const Facts& facts);
void check_history(const Facts& facts, Findings& findings);
Coverage covers_history(const Facts& facts);

// Parts of the platform's checks, for what an excerpt of the log shows without a list of devices.
void note_iommu_state(const Facts& facts, Findings& findings);
void check_logged_bars(const Facts& facts, Findings& findings);

// Whether a device that the log names matters to the GPUs: it is one, an NVSwitch or an RDMA NIC, or a port
// above those.
class Relevance {
public:
  enum class Answer { no, maybe, yes };

  explicit Relevance(const Facts& facts);

  // The device is nothing where its address was blanked out.
  Answer of(const std::optional<pci::Address>& device) const;

private:
  Answer of_itself(const pci::Address& address) const;

  const Node& m_node;
  std::map<pci::Address, Answer> m_by_others; // as the devices below a port show
};

// Nothing when the log says no more of the device.
const DeviceHints* hints_of(const Node& node, const pci::Address& device);
// "gpu0 (0000:41:00.0)" for one and "gpu0, gpu1" for several, or `otherwise` for none.
std::string device_names(const Node& node, const std::set<pci::Address>& devices, std::string_view otherwise);

// The lines of one fault. An error takes one line or several, and an excerpt may have any of them.
struct Tally {
  std::size_t main_lines = 0;
  std::size_t secondary_lines = 0;
  const LogEvent* shown = nullptr;

  void add(const LogEvent& event, std::size_t count);
  void add(const LogEvent& event) { add(event, event.repeats); }
  std::size_t count() const {
    return main_lines != 0 ? main_lines : std::min<std::size_t>(secondary_lines, 1);
  }
};

} // namespace gpuvet::logs
