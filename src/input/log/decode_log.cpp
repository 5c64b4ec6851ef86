#include "input/log/decode_log.hpp"

#include "base/limits.hpp"
#include "input/log/enumeration.hpp"
#include "input/log/events.hpp"
#include "input/log/wordings.hpp"
#include "input/messages/sightings.hpp"
#include "model/privacy/boot_line.hpp"

#include <algorithm>
#include <span>

namespace gpuvet {
namespace {

// These are no event alone: the two ends of a failed probe, and the GPU that an address stands for.
constexpr std::string_view k_nvidia_context[] = {"NVRM: The NVIDIA GPU ", "NVRM: fallen off the bus",
                                                 "NVRM: GPU at "};

// False when the message tells nothing of the IOMMU.
bool read_iommu_state(std::string_view message, KernelLog& log) {
  Scanner scanner(message);
  if (scanner.skip("iommu: Default domain type: ")) {
    log.default_domain = scanner.skip("Passthrough") ? pci::IommuMode::identity : pci::IommuMode::translated;
  } else if (scanner.skip("AMD-Vi: Initialized for Passthrough Mode")) {
    log.default_domain = pci::IommuMode::identity;
  } else if (scanner.skip("DMAR: Intel(R) Virtualization Technology") ||
             scanner.skip("PCI-DMA: Intel(R) Virtualization Technology") ||
             scanner.skip("iommu: Adding device") || scanner.skip("AMD-Vi: Found IOMMU") ||
             scanner.skip("perf/amd_iommu: Detected AMD IOMMU")) {
    log.iommu_active = true;
  } else if (scanner.skip("DMAR: IOMMU disabled")) {
    log.iommu_active = log.iommu_active.value_or(false);
  } else if (scanner.skip("DMAR: IOMMU enabled")) {
    log.iommu_requested = true;
  } else if (scanner.skip("ACPI: DMAR ") || scanner.skip("ACPI: IVRS ") || scanner.skip("DMAR: DRHD base") ||
             scanner.skip("DMAR-IR: IOAPIC id")) {
    log.iommu_offered = true;
  } else {
    return false;
  }
  return true;
}

// False when the message tells nothing.
bool read_host_facts(std::string_view message, KernelLog& log) {
  Scanner scanner(message);
  if (scanner.skip("Linux version ")) {
    log.kernel = scanner.word();
    log.has_start = true;
  } else if (scanner.skip("Kernel command line: ") || scanner.skip("Command line: ")) {
    log.command_line = shown_parameters(scanner.rest());
  } else if (scanner.skip("DMI: ") && contains(message, ", BIOS ")) {
    log.model = trim(before(before(scanner.rest(), ", BIOS "), "/"));
    log.bios = *after(message, ", BIOS ");
  } else if (scanner.skip("Hypervisor detected: ")) {
    log.virtualised = true;
  } else if (scanner.skip("Booting paravirtualized kernel on ")) {
    log.virtualised = log.virtualised.value_or(false) || !scanner.skip("bare hardware");
  } else if (scanner.skip("Kernel is locked down") || scanner.skip("Lockdown: ")) {
    log.locked_down = true;
  } else if (scanner.skip("Freeing unused kernel") || scanner.skip("NVRM: ")) {
    log.boot_finished = true;
  } else {
    return read_iommu_state(message, log);
  }
  return true;
}

} // namespace

std::string_view decoded_part(std::string_view message) {
  KernelLog log;
  return decoded_part(message, log);
}

std::string_view decoded_part(std::string_view message, KernelLog& log) {
  if (const auto about = split_device_message(message)) {
    // Any other message still shows that a driver is bound.
    return read_device_event(*about, log) || Enumeration::reads(*about)
               ? message
               : trim(message.substr(0, message.size() - about->text.size()));
  }
  read_event(message, log);
  Scanner scanner(message);
  if (!log.events.empty() || scanner.skip("pci_bus ") || starts_with_one_of(message, k_nvidia_context)) {
    return message;
  }
  if (scanner.skip("NVRM: ") || scanner.skip("Lockdown: ")) {
    return before(message, " ");
  }
  return read_host_facts(message, log) ? message : "";
}

KernelLog decode_kernel_log(std::span<const LogReader::Entry> entries) {
  KernelLog log;
  Enumeration enumeration(log);
  // Input with more functions is refused afterwards.
  for (std::size_t i = 0; i < entries.size() && log.devices.functions.size() <= limits::k_functions; ++i) {
    const auto message = entries[i].message;
    const std::size_t earlier_events = log.events.size();
    if (message.starts_with("pci_bus ")) {
      enumeration.read_bus_message(message);
    } else if (const auto about = split_device_message(message)) {
      enumeration.read(*about, read_device_event(*about, log));
    } else {
      read_host_facts(message, log);
      read_event(message, log);
      if (i >= 2 && message.starts_with("NVRM: ")) {
        read_probe_failure(entries[i - 2].message, message, log);
      }
    }
    for (LogEvent& event : std::span(log.events).subspan(earlier_events)) {
      event.position = i;
      event.repeats = entries[i].repeats;
    }
    messages::read_kernel_message(message, entries[i].repeats, earlier_events, log);
  }
  enumeration.finish();
  return log;
}

} // namespace gpuvet
