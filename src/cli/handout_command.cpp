#include "cli/console.hpp"
#include "cli/guest_options.hpp"
#include "cli/source.hpp"
#include "gates/platform/readiness.hpp"
#include "model/selector.hpp"
#include "report/guest_report.hpp"
#include "report/handout_report.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

Result<GuestWishes> guest_wishes(const Arguments& arguments) {
  constexpr std::uint64_t first_vmid = 100;
  constexpr std::uint64_t last_vmid = 999'999'999;
  GuestWishes wishes{.together = arguments.has("--one-guest")};
  for (const auto& text : arguments.all("--vm")) {
    const auto vmid = parse_decimal(text).value_or(0);
    if (vmid < first_vmid || vmid > last_vmid) {
      return invalid("--vm: '{}' is not the number of a Proxmox VM, such as 100", text);
    }
    if (std::ranges::count(wishes.vmids, vmid) != 0) {
      return invalid("--vm: {} is named twice; --one-guest gives one VM several VFs", vmid);
    }
    wishes.vmids.push_back(vmid);
  }
  return wishes;
}

// The physical functions whose VFs --vfs deals out. A vendor:device may name the VFs too.
Result<pci::Functions> named_physical_functions(const Node& node, const Arguments& arguments) {
  pci::Functions named;
  for (const auto& list : arguments.all("DEVICE")) {
    for (const auto selector : split(list, ',')) {
      for (const pci::Function* function : TRY(select_all(node, trim(selector)))) {
        const pci::Function* parent = node.tree.find(function->physical_function.value_or(function->address));
        add_unless_listed(named, parent != nullptr ? parent : function);
      }
    }
  }
  if (!arguments.has("DEVICE")) {
    named = node.gpus();
    std::ranges::copy(node.tree.with_role(pci::Role::integrated_gpu), std::back_inserter(named));
  }
  if (named.empty()) {
    return invalid("the machine has no GPU; name the device whose VFs are to be handed out");
  }
  if (std::ranges::all_of(named,
                          [&](const pci::Function* function) { return vfs_of(node, *function).empty(); })) {
    const auto capable = std::ranges::find_if(named, [&](const pci::Function* function) {
      return !node.settings.of(function->address).lacks_sriov;
    });
    const auto needs_more = [](const pci::Function& function) {
      return function.role == pci::Role::gpu || function.role == pci::Role::integrated_gpu ||
             !blocks_its_group(function);
    };
    return capable == named.end()
               ? invalid("{} has no SR-IOV capability", node.label(*named.front()))
               : invalid("{} has no VFs; create them with an `sriov:` section and `gpuvet apply`{}",
                         node.label(**capable),
                         needs_more(**capable) ? ". " + platform::vf_prerequisites(**capable) : "");
  }
  return named;
}

Result<Selection> select_free_vfs(const Node& node, const Arguments& arguments) {
  const auto count = parse_decimal(arguments.text("--vfs"));
  if (count.value_or(0) == 0 && arguments.text("--vfs") != "all") {
    return invalid("--vfs: give a number from 1 up, or all");
  }
  return Selection{invalid("a VF is for a virtual machine"),
                   TRY(free_vfs(node, TRY(named_physical_functions(node, arguments)), count))};
}

Result<> print_handout(const Arguments& arguments, const Node& node, const Handout& handout,
                       const std::vector<std::string>& consumers) {
  const auto first = handout_snippet(node, handout, consumers.front());
  if (std::ranges::none_of(
          consumers, [&](const auto& name) { return handout_snippet(node, handout, name).has_value(); })) {
    // What keeps a device from CUDA is seldom what keeps it from a guest.
    const Error last = handout_snippet(node, handout, consumers.back()).error();
    return last == first.error() || arguments.has("--vfs")
               ? Failure(last)
               : failure(first.error().kind, "{}. For a guest: {}", first.error().message, last.message);
  }
  if (!arguments.has("DEVICE")) {
    std::ranges::for_each(node.mig.unreachable,
                          [](const Error& error) { tell("left out: " + error.message); });
  }
  if (arguments.format() == "json") {
    return print(handout_json(node, handout, consumers));
  }
  if (!arguments.has("--for")) {
    return print(handout_text(node, handout, consumers, output_style(arguments)));
  }
  TRY(print(first->text));
  std::ranges::for_each(first->notes, tell);
  if (node.simulated) {
    tell("this is a simulated machine");
  }
  return {};
}

Result<Exit> run_handout(const Arguments& arguments) {
  const auto wishes = TRY(guest_wishes(arguments));
  const auto consumers = arguments.has("--for") ? arguments.all("--for") : handout_consumers();
  const Node node = TRY(std::ranges::any_of(consumers, is_hypervisor) ? load_node_for_guests(arguments)
                                                                      : load_node(arguments));
  const auto selection = arguments.has("--vfs") ? select_free_vfs(node, arguments)
                                                : select_for_handout(node, arguments.all("DEVICE"));
  if (arguments.has("--vfs") && !selection && !selection.is(Error::Kind::invalid)) {
    tell(selection.error().message);
    return selection.is(Error::Kind::absent) ? Exit::failed : Exit::undecided;
  }
  const Handout handout{TRY(selection).shares, deal_to_guests(node, *selection, wishes)};
  TRY(print_handout(arguments, node, handout, consumers));
  if (!arguments.has("--for") || !is_hypervisor(consumers.front())) {
    return Exit::ok;
  }
  using enum platform::Condition::State;
  const auto worst = worst_guest_condition(node, TRY(handout.guests));
  if (worst == unknown) {
    return Exit::undecided;
  }
  return worst == blocked ? Exit::failed : Exit::ok;
}

} // namespace

Command handout_command() {
  const Options options{
      {"DEVICE", "SELECTOR", "GPUs, VFs, or MIG devices by UUID, profile or GPU:INDEX (default every GPU)",
       true},
      {.name = "--for",
       .value = "CONSUMER",
       .help = "Print only this snippet, bare",
       .choices = handout_consumers()},
      {"--vfs", "COUNT", "Hand out this many free VFs of the devices, or `all`, one to each guest"},
      {"--one-guest", "", "Give all the VFs to one guest"},
      {"--vm", "VMID", "Write Proxmox's lines for this VM; give one for each guest", true}};
  return {"handout", "Print what CUDA, containers, schedulers and VMs need to use a device",
          options + source_options(), run_handout};
}

} // namespace gpuvet::cli
