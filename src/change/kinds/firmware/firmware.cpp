#include "change/kinds/firmware/firmware.hpp"

#include "base/units.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change::firmware {
namespace {

constexpr std::size_t k_longest_word = 100;

struct Wish {
  std::string setting;
  std::string value;
};

Result<std::string> short_text(const Yaml& entry, std::string_view key) {
  const Yaml* field = TRY(entry.at(key));
  std::string text(trim(TRY(field->text())));
  if (text.empty() || text.size() > k_longest_word || printable(text) != text ||
      contains_any(text, {"\n", "\t"})) {
    return field->error(fmt::format("expected one line of 1 to {} characters", k_longest_word));
  }
  return text;
}

Result<Wish> read_wish(const Yaml& entry) {
  TRY(entry.expect_keys({"setting", "value"}));
  const auto name = TRY(short_text(entry, "setting"));
  const auto value = plain_value(TRY(short_text(entry, "value")));
  const auto known = setting_named(name).name;
  if (known.empty() && value != k_enabled && value != k_disabled &&
      (may_be_secret_setting(name) || without_credentials(value) != value)) {
    return entry.error("this looks like a secret, and gpuvet's journal keeps none");
  }
  if (known == k_high_mmio && parse_size(value).value_or(0) < k_gib) {
    return entry.error("expected a size of 1G or more, such as 1024G");
  }
  if (known == k_bios && (value == k_enabled || value == k_disabled)) {
    return entry.error("expected the version to install, as /sys/class/dmi/id/bios_version will show it");
  }
  return Wish{known.empty() ? name : std::string(known), value};
}

const FirmwareChange* latest_change(const Node& node, std::string_view setting) {
  const auto changes = std::views::reverse(node.firmware_changes);
  const auto found = std::ranges::find_if(
      changes, [&](const FirmwareChange& change) { return is_same_setting(setting, change.setting); });
  return found == changes.end() ? nullptr : &*found;
}

// The firmware's own word, or else the machine's looks, or else the journal's.
std::string present_value(const Node& node, std::string_view setting) {
  if (const auto attribute = attribute_of(node, setting)) {
    return attribute->value;
  }
  if (const auto on = setting_named(setting).trace(node).on) {
    return std::string(*on ? k_enabled : k_disabled);
  }
  const FirmwareChange* change = latest_change(node, setting);
  return change != nullptr && change->stage == FirmwareChange::Stage::confirmed ? change->value : "";
}

Step step_for(const Node& node, const Wish& wish) {
  // The journal may have the wanted value, on a machine that shows it to be wrong.
  const auto present = present_value(node, wish.setting);
  return {.kind = std::string(k_kind),
          .target = named_target(wish.setting),
          .before = {{"value", present == wish.value ? Json() : or_null(present)}},
          .after = {{"value", wish.value}},
          .effect = Effect::reboot,
          .disturbs = std::string(setting_named(wish.setting).disturbs)};
}

// Each change is held against the boot before it, so two cannot share a boot.
void stop_beside_open_change(Draft& draft, bool is_rollback) {
  for (const FirmwareChange& change : draft.node.firmware_changes) {
    if (change.stage == FirmwareChange::Stage::undoing ||
        (change.stage == FirmwareChange::Stage::waiting && !is_rollback)) {
      draft.stop("not-confirmed",
                 fmt::format("The {}change {} to {} is not confirmed yet. Finish it first; `gpuvet confirm` "
                             "says what it waits for.",
                             change.stage == FirmwareChange::Stage::undoing ? "rollback of " : "", change.id,
                             change.setting));
    }
  }
}

void judge_steps(Draft& draft, const Steps& steps) {
  const Node& node = draft.node;
  stop_beside_open_change(draft, false);
  if (steps.size() > 1) {
    draft.stop(
        "several-settings",
        fmt::format("This changes {} firmware settings at once. If the machine then fails, or the fault "
                    "goes, you will not know which one did it. Begin with {} alone.",
                    steps.size(), steps.front().target.name));
  }
  for (const Step& step : steps) {
    const auto& name = step.target.name;
    if ((name == k_iommu || name == k_acs) && value_in(step.after) == k_disabled && node.needs_acs()) {
      draft.stop("acs-required", "This platform needs ACS and the IOMMU on.");
    }
    if (name != k_resizable_bar || value_in(step.after) != k_enabled) {
      continue;
    }
    if (present_value(node, k_above_4g) == k_disabled && steps.front().target.name != k_above_4g) {
      draft.note("Above 4G Decoding is off, and Resizable BAR does nothing without it. Change that first.");
    } else if (const auto shortage = high_shortage(with_full_apertures(node))) {
      draft.note(
          fmt::format("With BARs of full size, root bus {} needs {} and now has {}. If the firmware has "
                      "a High MMIO Size, raise that first.",
                      shortage->root.str(), format_size(shortage->needed), format_size(shortage->offered)));
    }
  }
}

Result<std::vector<Wish>> read_wishes(const Yaml& section, Draft& draft) {
  std::vector<Wish> wishes;
  for (const Yaml* entry : TRY(section.items())) {
    Wish wish = TRY(read_wish(*entry));
    const auto same = std::ranges::find_if(
        wishes, [&](const Wish& other) { return is_same_setting(other.setting, wish.setting); });
    TRY(draft.claim(*entry, same != wishes.end() ? same->setting : wish.setting, wish.value));
    if (same == wishes.end()) {
      wishes.push_back(std::move(wish));
    }
  }
  std::ranges::stable_sort(wishes, {}, [](const Wish& wish) {
    return std::ranges::find(known_settings(), wish.setting, &Setting::name) - known_settings().begin();
  });
  return wishes;
}

Result<> plan(const Yaml& section, Draft& draft) {
  const Node& node = draft.node;
  Steps steps;
  for (const Wish& wish : TRY(read_wishes(section, draft))) {
    Step step = step_for(node, wish);
    const FirmwareChange* change = latest_change(node, wish.setting);
    if (change != nullptr && change->stage == FirmwareChange::Stage::waiting && change->value == wish.value) {
      step.awaited = draft.awaits_firmware = true;
      draft.add(Phase::prepare, std::move(step));
      draft.note(fmt::format("Change {} has recorded this already. `gpuvet confirm` says what it waits for.",
                             change->id));
    } else if (!is_met(node, wish.setting, wish.value) ||
               (change != nullptr && change->stage != FirmwareChange::Stage::confirmed)) {
      steps.push_back(std::move(step));
    } else if (!attribute_of(node, wish.setting) &&
               looks_like(node, wish.setting, wish.value).value_or(false)) {
      draft.note(fmt::format("{} looks {} already: {}. If the firmware says otherwise, add its export with "
                             "--attach.",
                             wish.setting, wish.value, setting_named(wish.setting).trace(node).words));
    }
  }
  if (steps.empty()) {
    return {};
  }
  for (auto& text : instructions(node, steps)) {
    draft.note(std::move(text));
  }
  judge_steps(draft, steps);
  draft.awaits_firmware = true;
  for (Step& step : steps) {
    draft.add(Phase::prepare, std::move(step));
  }
  return {};
}

// Only what the firmware states or a change has set: a guess must not send anybody to a console.
Json state(const Node& node) {
  Json entries;
  for (const Setting& setting : known_settings()) {
    const auto attribute = setting.name == k_bios ? std::nullopt : attribute_of(node, setting.name);
    if (attribute && (setting.name != k_high_mmio || parse_size(attribute->value) >= k_gib)) {
      entries.push_back(entry(setting.name, attribute->value));
    }
  }
  for (const FirmwareChange& change : node.firmware_changes) {
    const bool is_listed = std::ranges::any_of(entries, [&](const Json& listed) {
      return is_same_setting(change.setting, text_in(listed, "setting"));
    });
    if (change.stage == FirmwareChange::Stage::confirmed && &change == latest_change(node, change.setting) &&
        !is_listed && is_met(node, change.setting, change.value)) {
      entries.push_back(entry(change.setting, change.value));
    }
  }
  return entries;
}

std::string show(const Step& step, const Json& value) {
  auto text = value_in(value);
  if (!text.empty()) {
    return text;
  }
  return step.detail.contains("reverses") ? "what it was" : "not shown";
}

// Nothing changes before the next boot, and `confirm` judges that from the whole machine.
Result<Json> read(const Machine& /*machine*/, const Step& step) {
  return step.before.is_null() ? Json{{"value", nullptr}} : step.before;
}

void aim(const Saved& saved, Draft& draft) {
  Step step = saved.back;
  step.before = saved.taken.front().after;
  step.detail = {{"reverses", true}};
  stop_beside_open_change(draft, true);
  for (auto& text : instructions(draft.node, {step})) {
    draft.note(std::move(text));
  }
  draft.add(Phase::prepare, std::move(step));
}

} // namespace

bool is_step(const Step& step) {
  return step.kind == k_kind;
}

bool has_steps(const Steps& steps) {
  return std::ranges::any_of(steps, is_step);
}

std::string value_in(const Json& value) {
  return value.contains("value") && value.at("value").is_string() ? text_in(value, "value") : "";
}

Json entry(std::string_view setting, std::string_view value) {
  return {{"setting", setting}, {"value", value}};
}

bool is_met(const Node& node, std::string_view setting, std::string_view value) {
  const auto looks = attribute_of(node, setting) ? std::nullopt : looks_like(node, setting, value);
  return looks.value_or(value_meets(setting, present_value(node, setting), value));
}

// A new BIOS may have reset what earlier changes set.
void recall_changes(const std::vector<Record>& records, Node& node) {
  using Stage = FirmwareChange::Stage;
  for (const Record& record : records) {
    for (const Step& step : record.steps | std::views::filter(is_step)) {
      FirmwareChange change{record.id, step.target.name, value_in(step.after)};
      if (record.standing == Standing::pending || record.standing == Standing::rollback_pending) {
        change.stage = record.standing == Standing::pending ? Stage::waiting : Stage::undoing;
      } else if (record.standing != Standing::confirmed || !step.detail.contains("bios") ||
                 step.detail.at("bios") != node.host.bios) {
        continue;
      }
      node.firmware_changes.push_back(std::move(change));
    }
  }
}

} // namespace gpuvet::change::firmware

gpuvet::change::Kind gpuvet::change::firmware_kind() {
  return {.section = firmware::k_kind,
          .plan = firmware::plan,
          .state = firmware::state,
          .steps = {{.name = firmware::k_kind,
                     .show = firmware::show,
                     .read = firmware::read,
                     .write = [](const Machine&, const Step&) -> Result<Written> { return Written::pending; },
                     .aim = firmware::aim,
                     .is_own = [](const Step*, const Json&) { return true; }}},
          .cures = {"bar-unassigned", "bar1-small"},
          .fix = firmware::remedy};
}
