#include "change/plan/one_pair.hpp"

#include "change/plan/kind.hpp"
#include "model/pairs.hpp"
#include "model/selector.hpp"

namespace gpuvet::change {

Result<pci::Functions> named_pair(const Node& node, std::string_view between) {
  pci::Functions ends;
  if (between.empty()) {
    return ends;
  }
  for (const auto selector : split(between, ',')) {
    ends.push_back(TRY(select_one(node, trim(selector)).within("--between")));
  }
  if (ends.size() != 2 || ends[0] == ends[1]) {
    return invalid("--between takes two different devices, as in gpu0,gpu1");
  }
  return ends;
}

std::optional<Finding> narrowed_to(const Node& node, Finding finding, const pci::Functions& pair) {
  if (pair.empty() || finding.subjects.empty()) {
    return finding;
  }
  const Pair ends = pair_between(node, *pair[0], *pair[1]);
  const auto bears_on_it = [&](const pci::Address& subject) {
    // A pair that crosses the processor anyway gains nothing from its ports.
    if (finding.id == "acs-redirect") {
      return ends.uses_pcie() && ends.route.detoured() &&
             std::ranges::count(ends.route.redirects, subject, &pci::Function::address) != 0;
    }
    return std::ranges::any_of(pair, [&](const pci::Function* end) {
      return end->address == subject || node.tree.is_below(*end, subject);
    });
  };
  std::erase_if(finding.subjects, std::not_fn(bears_on_it));
  return finding.subjects.empty() ? std::nullopt : std::optional(std::move(finding));
}

bool reaches_whole_machine(const Steps& steps) {
  // These only bring other steps about, which name their devices.
  constexpr std::array means{"file", "symlink", "boot-parameter", "module-load"};
  return std::ranges::any_of(net_steps(steps), [&](const Step& step) {
    return !step.target.is_device() && std::ranges::count(means, step.kind) == 0;
  });
}

} // namespace gpuvet::change
