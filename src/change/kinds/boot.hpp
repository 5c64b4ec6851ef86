#pragma once

#include "change/kinds/kinds.hpp"
#include "evidence/boot_hosts.hpp"

namespace gpuvet::change {

// The kernel's parameters for PCI and the IOMMU, in the order in which it reads them. Of several options that
// set one thing, the last holds.
class BootLine {
public:
  enum class Setting { none, domain, strictness, intel_iommu, direct_ports, acs_bits };

  // The line of the next boot, as the host's settings stand. Where they are not known, the running one.
  explicit BootLine(const Node& node);

  // The part that gpuvet can write.
  const std::vector<std::string>& words() const { return m_words; }
  // The option that holds, such as "iommu=pt" or "pci=disable_acs_redir=0000:00:01.0"; empty if none does.
  std::string option(Setting setting) const;
  bool has_option(std::string_view option) const;
  std::vector<std::string> direct_ports() const;

  // Makes the option hold, with the least change, and gives the word that has it.
  std::string set(const std::string& option);
  // Likewise. The word is empty if none is needed.
  std::string set_direct_ports(const std::vector<std::string>& ports);

private:
  std::vector<std::string> m_earlier;
  std::vector<std::string> m_words;
};

// Adds what the next boot needs in order to have an IOMMU, where this one has none.
Result<> turn_iommu_on(Draft& draft, const Yaml& entry);
// The IOMMU group. Before there is an IOMMU, the best guess at it is the functions of one card.
pci::Functions future_group(const Node& node, const pci::Function& function);
// Takes over those of the draft's drivers that the initramfs can settle.
Result<> reserve_at_boot(Draft& draft);

// Writes one of gpuvet's own files, or removes it when the content is null.
Result<Written> put_own_file(const Machine& machine, const std::string& name, const Json& content);
void aim_at_saved_file(const Saved& saved, Draft& draft);

// `boot-parameter`, `boot-options` and `activate`.
std::vector<StepKind> boot_step_kinds();
Json presence_in(std::string_view command_line, const std::string& parameter);
// The step that edits the host's own settings.
Step boot_options_step(const BootHost& host, const std::vector<std::string>& before,
                       const std::vector<std::string>& after);
// The command that would take that step, where the store is grubby's.
std::string grubby_command(const Step& step);

// Adds the steps that carry the plan's settings into the boot loader and the initramfs, or else a note.
void add_activation(const Node& node, const PlanOptions& options, Plan& plan);
// Rebuilds what one of the `later` steps built from the files that a rollback restores, or else says to.
void undo_activation(const Node& node, const Steps& later, Plan& plan);
// Says when the next boot sees the drop-in with NVIDIA's options.
std::string drop_in_note(const Node& node);
StepKind activation_step_kind();

} // namespace gpuvet::change
