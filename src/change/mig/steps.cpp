#include "change/mig/steps.hpp"

#include "change/mig/live_gpu.hpp"
#include "evidence/collect_users.hpp"

namespace gpuvet::change {
namespace {

std::string show_slot(const Step& /*step*/, const Json& value) {
  const MigSlot slot = slot_from(value);
  return slot.profile_index ? describe(slot.instance) : "free";
}

Result<Json> read_slot(const Machine& machine, const Step& step) {
  const auto gpu = TRY(LiveGpu::open(machine.root(), step.target.uuid));
  return slot_json(TRY(gpu.slot_at(field_in<int>(step.after, "start"))));
}

Result<Written> write_slot(const Machine& machine, const Step& step) {
  const auto gpu = TRY(LiveGpu::open(machine.root(), step.target.uuid));
  TRY(gpu.make_slot(slot_from(step.after), field_in<unsigned>(step.detail, "profile_index")));
  return Written::done;
}

bool slot_matches(const Json& present, const Json& wanted) {
  return slot_satisfies(slot_from(present), slot_from(wanted));
}

Steps undo_slot(const Step& step) {
  return {slot_step(step.target, slot_from(step.after), slot_from(step.before))};
}

Json mode_json(bool current, bool pending) {
  return {{"enabled", current}, {"after_reset", pending}};
}

MigMode mode_from(const Json& value) {
  return {field_in<bool>(value, "enabled"), field_in<bool>(value, "after_reset")};
}

std::string show_mode(const Step& /*step*/, const Json& value) {
  const MigMode mode = mode_from(value);
  return fmt::format("MIG {}{}", mode.current ? "on" : "off",
                     mode.pending == mode.current ? ""
                     : mode.pending               ? " (on is pending)"
                                                  : " (off is pending)");
}

Result<Json> read_mode(const Machine& machine, const Step& step) {
  const auto mode = TRY(TRY(LiveGpu::open(machine.root(), step.target.uuid)).mode());
  return mode_json(mode.current, mode.pending);
}

Result<Written> write_mode(const Machine& machine, const Step& step) {
  const bool enabled = mode_from(step.after).current;
  const auto activation = TRY(TRY(LiveGpu::open(machine.root(), step.target.uuid)).request_mode(enabled));
  // The mode decides, and not the status: a guest's is NOT_SUPPORTED, with the mode pending all the same.
  const MigMode now = mode_from(TRY(read_mode(machine, step)));
  if (now.pending != enabled && activation != nvml::Status::success) {
    return failure(Error::Kind::failed, "the driver did not take the mode (NVML status {})",
                   static_cast<unsigned>(activation));
  }
  return now.current != enabled && now.pending == enabled ? Written::pending : Written::done;
}

Steps undo_mode(const Step& step) {
  return mode_steps(step.target, mode_from(step.after), mode_from(step.before).current,
                    field_in<bool>(step.detail, "reset"));
}

// NVML has no call that resets a GPU, and a reset through sysfs would go behind the driver's back.
Result<Written> write_reset(const Machine& machine, const Step& step) {
  TRY(machine.run(paths::k_reset_tool, {"--gpu-reset", "-i", step.target.uuid}));
  return Written::done;
}

// The mode's own undo brings a reset, in the right order.
Steps undo_reset(const Step& /*step*/) {
  return {};
}

} // namespace

Step slot_step(Target gpu, const MigSlot& before, const MigSlot& after) {
  const bool destroys =
      !after.profile_index || after.instance.compute.size() < before.instance.compute.size();
  return {.kind = destroys ? "mig-destroy" : "mig-create",
          .target = std::move(gpu),
          .setting = fmt::format("MIG instance at {}", after.instance.start),
          .before = slot_json(before),
          .after = slot_json(after),
          .detail = {{"profile_index", after.profile_index.value_or(before.profile_index.value_or(0))}},
          .disturbs = destroys ? "whatever is set up to use the MIG devices that go" : ""};
}

Steps mode_steps(const Target& gpu, MigMode before, bool enabled, bool reset) {
  const bool switches = before.current != enabled;
  reset = reset && switches;
  Steps steps{{.kind = "mig-mode",
               .target = gpu,
               .setting = "MIG mode",
               .before = mode_json(before.current, before.pending),
               .after = mode_json(enabled, enabled),
               .detail = {{"reset", reset}},
               .effect = reset ? Effect::reset : Effect::live,
               .disturbs = switches ? "this GPU, which the driver may reset, and its NVLinks and P2P" : ""}};
  if (reset) {
    steps.push_back({.kind = "gpu-reset",
                     .target = gpu,
                     .setting = "MIG mode",
                     .before = mode_json(before.current, enabled),
                     .after = mode_json(enabled, enabled),
                     .disturbs = "this GPU alone, and only if its mode is still pending"});
  }
  return steps;
}

std::vector<StepKind> mig_step_kinds() {
  return {{"mig-destroy", show_slot, read_slot, write_slot, slot_matches, undo_slot, guard_slot},
          {"mig-create", show_slot, read_slot, write_slot, slot_matches, undo_slot, guard_slot},
          {"mig-mode", show_mode, read_mode, write_mode, nullptr, undo_mode, guard_mode},
          {"gpu-reset", show_mode, read_mode, write_reset, nullptr, undo_reset, guard_reset}};
}

} // namespace gpuvet::change
