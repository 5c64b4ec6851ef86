#include "change/kinds/firmware/proof.hpp"

#include <algorithm>

namespace gpuvet::change::firmware {
namespace {

using Shown = Proof::Outcome;

// Whether the machine has moved the way that the value would move it. Nothing when that cannot be told.
std::optional<bool> took_effect(const std::string& name, const std::string& value, const Node& baseline,
                                const Node& now) {
  const Setting& setting = setting_named(name);
  const auto looks = looks_like(now, name, value);
  if (looks == true || (looks == false && (setting.always_shows || name == k_high_mmio))) {
    // Looks that the baseline had too prove nothing.
    return looks == true && looks_like(baseline, name, value) == true ? std::nullopt : looks;
  }
  const auto was = setting.trace(baseline).amount;
  const auto is = setting.trace(now).amount;
  if (!was || !is) {
    return looks;
  }
  if (setting.name.empty()) {
    return is > was ? std::optional(true) : std::nullopt;
  }
  if (value != k_enabled && value != k_disabled && name != k_high_mmio) {
    return std::nullopt;
  }
  return value == k_disabled ? is < was : is > was;
}

std::string stated(const std::string& name, const Attribute& attribute) {
  return name == k_bios ? fmt::format("The BIOS is {}", attribute.value)
                        : fmt::format("{} is {} by the attribute {}", name, attribute.value, attribute.name);
}

bool is_stepped(const Steps& steps, std::string_view name) {
  return std::ranges::any_of(steps,
                             [&](const Step& step) { return is_same_setting(step.target.name, name); });
}

} // namespace

Proof prove_step(const Step& step, const Node& baseline, const Node& now) {
  const std::string& name = step.target.name;
  const auto value = value_in(step.after);
  const auto effect = took_effect(name, value, baseline, now);
  const auto trace = setting_named(name).trace(now).words;
  if (const auto attribute = attribute_of(now, name)) {
    const auto words = stated(name, *attribute);
    if (!value_meets(name, attribute->value, value)) {
      return {Shown::fails, fmt::format("{}, and should be {}.", words, value)};
    }
    if (effect == false) {
      return {setting_named(name).always_shows ? Shown::fails : Shown::holds,
              fmt::format("{}, but it has had no effect: {}.", words, trace)};
    }
    return {Shown::holds, words + '.', effect.has_value()};
  }
  if (effect == true) {
    return {Shown::holds, fmt::format("{} is verified by its effect: {}.", name, trace), true};
  }
  if (step.detail.contains("has_effect") && step.detail.at("has_effect") == false) {
    return {Shown::holds,
            fmt::format("{} does not show in this boot, and was settled in the one before.", name)};
  }
  if (effect == false) {
    return {Shown::fails, fmt::format("Setting {} to {} has had no effect: {}.", name, value, trace)};
  }
  return {Shown::unseen, fmt::format("Nothing on this machine shows whether {} is {}.", name, value)};
}

Proof prove_reversal(const Step& step, const Node& baseline, const Node& now) {
  const std::string& name = step.target.name;
  const Setting& setting = setting_named(name);
  const Trace was = setting.trace(baseline);
  const Trace is = setting.trace(now);
  const bool differs = was.amount && is.amount && was.amount != is.amount;
  if (const auto attribute = attribute_of(now, name)) {
    const auto old = attribute_of(baseline, name);
    if (old ? attribute->value != old->value : value_meets(name, attribute->value, value_in(step.before))) {
      return {Shown::fails,
              fmt::format("{}, and should be {}.", stated(name, *attribute), show_value(step, step.after))};
    }
    if (!differs || !setting.always_shows) {
      return {Shown::holds, stated(name, *attribute) + '.'};
    }
  }
  if (differs) {
    return {Shown::fails,
            fmt::format("{} is not back: {}. Before the change, {}.", name, is.words, was.words)};
  }
  if (was.amount && is.amount && !setting.name.empty()) {
    return {Shown::holds, fmt::format("As before the change to {}, {}.", name, is.words)};
  }
  return {
      Shown::holds,
      fmt::format("Nothing shows {} itself, so only the rest of the machine was held against the baseline.",
                  name)};
}

std::vector<std::string> other_settings_changed(const Steps& steps, const Node& earlier, const Node& now) {
  std::vector<std::string> changed;
  for (const Setting& setting : known_settings()) {
    if (is_stepped(steps, setting.name)) {
      continue;
    }
    const auto old = attribute_of(earlier, setting.name);
    const auto attribute = attribute_of(now, setting.name);
    const Trace was = setting.trace(earlier);
    const Trace is = setting.trace(now);
    if (old && attribute && old->value != attribute->value) {
      changed.push_back(fmt::format("{} was {}, and is now {}", setting.name, old->value, attribute->value));
    } else if (!(old && attribute) && was.on && is.on && was.on != is.on) {
      changed.push_back(
          fmt::format("{} now looks {} ({})", setting.name, *is.on ? k_enabled : k_disabled, is.words));
    }
  }
  return changed;
}

std::vector<std::string> other_attributes_changed(const Steps& steps, const Node& earlier, const Node& now) {
  std::vector<std::string> names;
  for (const auto& [name, value] : now.firmware_settings) {
    const auto old = earlier.firmware_settings.find(name);
    if (old != earlier.firmware_settings.end() && old->second != value && !is_stepped(steps, name) &&
        setting_named(name).name.empty()) {
      names.push_back(name);
    }
  }
  return names;
}

} // namespace gpuvet::change::firmware
