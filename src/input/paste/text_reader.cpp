#include "input/paste/text_reader.hpp"

#include "input/active/input.hpp"
#include "input/active/stored.hpp"
#include "input/bundled.hpp"
#include "input/devices/nccl_topology.hpp"
#include "input/devices/rdma_text.hpp"
#include "input/log/log_text.hpp"
#include "input/messages/message_text.hpp"
#include "input/paste/lspci_reader.hpp"
#include "input/paste/smi_fragments.hpp"
#include "input/paste/smi_reader.hpp"
#include "input/probe/attached_runs.hpp"

namespace gpuvet {
namespace {

struct RedfishText : TextReader {
  Result<bool> read_document(std::string_view text) override { return read_redfish_settings(text, found); }
  Result<> add_to(Node& node) override {
    node.firmware_settings.merge(found.firmware_settings);
    return {};
  }
  Node found;
};

// Saved results, and the output of benchmarks.
struct ResultsText : TextReader {
  Result<bool> read_document(std::string_view text) override {
    return active::is_stored(text) && TRY(results.read(text));
  }
  Result<bool> read_passages(std::string_view text) override { return results.read(text); }
  Result<> read_attachments(const std::map<std::string, std::string>& by_name) override {
    return results.read_attachments(by_name);
  }
  Result<> add_to(Node& node) override { return std::move(results).add_to(node); }
  active::ResultsReader results;
};

// Lines of /proc/iomem and /proc/cmdline that come without the command that printed them.
struct ProcText : TextReader {
  explicit ProcText(Paste& shared) : paste(shared) {}
  Result<bool> read_line(std::string_view raw, std::string_view line) override {
    Scanner scanner(line);
    if (!paste.in_file && scanner.hex() && scanner.skip("-") && scanner.hex() && scanner.skip(" : ")) {
      iomem.append(raw).append("\n");
    } else if (!paste.in_file && line.starts_with("BOOT_IMAGE=")) {
      paste.files.put("/proc/cmdline", std::string(line));
    } else {
      return false;
    }
    return true;
  }
  void finish() override {
    if (!iomem.empty() && !paste.files.has("/proc/iomem")) {
      paste.files.put("/proc/iomem", iomem);
    }
  }
  Paste& paste;
  std::string iomem;
};

} // namespace

// An open lspci block or nvidia-smi report takes lines that have no label, so surer forms come before them.
std::vector<std::unique_ptr<TextReader>> text_readers(Paste& paste) {
  std::vector<std::unique_ptr<TextReader>> readers;
  readers.push_back(std::make_unique<RedfishText>());
  readers.push_back(std::make_unique<ResultsText>());
  readers.push_back(probe::attached_runs_reader());
  readers.push_back(std::make_unique<RdmaText>(paste));
  readers.push_back(std::make_unique<NcclTopologyText>(paste));
  readers.push_back(std::make_unique<StampedLogText>(paste));
  readers.push_back(std::make_unique<LspciReader>(paste));
  readers.push_back(std::make_unique<LogText>(paste));
  readers.push_back(std::make_unique<ProcText>(paste));
  readers.push_back(smi_classes_reader(paste));
  readers.push_back(smi_mig_reader(paste));
  readers.push_back(std::make_unique<SmiReader>(paste));
  readers.push_back(std::make_unique<SmiFragments>(paste));
  messages::surround_readers(paste, readers);
  return readers;
}

} // namespace gpuvet
