#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/yaml.hpp"
#include "change/plan/kind.hpp"
#include "change/plan/plan.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

Result<Request> read_saved_plan(const Json& document, const std::string& name) {
  if (!document.contains("desired") || document.at("desired").is_null()) {
    return invalid("this plan was not made from a desired state, and cannot be applied");
  }
  return read_fields([&] {
    const Json& desired = object_in(document, "desired");
    return Request{{name + " (its desired state)",
                    field_in<std::string>(desired, "text"),
                    {.reset = field_in<bool>(desired, "reset"),
                     .at_boot = field_in<bool>(desired, "at_boot"),
                     .label = optional_text_in(desired, "label"),
                     .activate = desired.value("activate", false)}},
                   steps_from(list_in(document, "steps"))};
  });
}

// `state --format json` wraps the state, and can be applied as it is.
Result<Request> read_document(const std::string& text, const std::string& name, PlanOptions options) {
  if (contains(text, "\"gpuvet.state/")) {
    const Json document = TRY(parse_document(text, "state", 1));
    return read_fields([&] { return Request{{name, state_yaml(document.at("state")), options}}; });
  }
  return read_saved_plan(TRY(parse_document(text, "plan", 1)), name);
}

void find_devices(const Yaml& value, std::vector<std::string>& found) {
  if (value.is_scalar()) {
    const std::string word(trim(*value.text()));
    if (pci::parse_address(word) || pci::parse_device_id(word)) {
      found.push_back(word);
    }
    return;
  }
  for (const Yaml* child : (value.is_list() ? value.items() : value.entries()).take()) {
    find_devices(*child, found);
  }
}

bool same_step(const Step& saved, const Step& fresh) {
  return saved.kind == fresh.kind && saved.setting_key() == fresh.setting_key() &&
         same_value(saved.before, fresh.before) && same_value(saved.after, fresh.after) &&
         saved.effect == fresh.effect;
}

std::optional<Stop> changed_identity(const Node& node, const Steps& steps) {
  for (const Step& step : steps) {
    if (const auto found = step.target.is_device() ? locate(node, step.target) : nullptr; !found) {
      return Stop{"identity-changed", found.error().message + ". Make a new plan."};
    }
  }
  return std::nullopt;
}

void put_block_yaml(std::string& text, const Json& mapping, const std::string& indent) {
  for (const auto& item : mapping.items()) {
    const Json& value = item.value();
    text += indent + yaml_string(item.key()) + ':';
    if (value.is_primitive() || value.empty()) {
      text += ' ' + flow_yaml(value, yaml_string) + '\n';
      continue;
    }
    text += '\n';
    if (value.is_object()) {
      put_block_yaml(text, value, indent + "  ");
      continue;
    }
    for (const Json& entry : value) {
      text += fmt::format("{}  - {}\n", indent, flow_yaml(entry, yaml_string));
    }
  }
}

} // namespace

Json desired_json(const Desired& desired) {
  return {{"text", desired.text},
          {"reset", desired.options.reset},
          {"at_boot", desired.options.at_boot},
          {"activate", desired.options.activate},
          {"label", desired.options.label}};
}

Result<Request> read_request(const std::string& path, PlanOptions options) {
  const std::string name = input_name(path);
  auto text = TRY(read_document_file(path, limits::k_saved_plan_size));
  if (trim(text).starts_with('{') && contains(text, "\"schema\"")) {
    return read_document(text, name, options).within(name);
  }
  TRY(Yaml::parse(name, text));
  return Request{{name, std::move(text), options}};
}

Result<Plan> plan_request(const Node& node, const Request& request) {
  if (const auto stop = request.saved && node.source != Source::text ? changed_identity(node, *request.saved)
                                                                     : std::nullopt) {
    return Plan{.steps = *request.saved, .stops = {*stop}};
  }
  Plan plan = TRY(make_plan(node, request.desired));
  if (const auto stop =
          request.saved && plan.writes() ? staleness(node, *request.saved, plan.steps) : std::nullopt) {
    plan.stops.push_back(*stop);
  }
  return plan;
}

std::vector<std::string> devices_named_in(const Request& request) {
  std::vector<std::string> found;
  if (const auto file = Yaml::parse(request.desired.name, request.desired.text)) {
    find_devices(*file, found);
  }
  return found;
}

std::optional<Stop> staleness(const Node& node, const Steps& saved, const Steps& fresh) {
  const auto stop = changed_identity(node, saved);
  return stop ? stop : changed_steps(saved, fresh);
}

std::optional<Stop> changed_steps(const Steps& saved, const Steps& fresh) {
  const auto [was, is] = std::ranges::mismatch(saved, fresh, same_step);
  if (was == saved.end() && is == fresh.end()) {
    return std::nullopt;
  }
  const auto shown = [](Steps::const_iterator step, const Steps& steps) {
    return step == steps.end() ? "nothing"
                               : fmt::format("{} of {}, {}", step->kind, step->target.str(), describe(*step));
  };
  return Stop{
      "stale-plan",
      fmt::format(
          "The machine has changed since the plan was made, or the plan was edited: step {} was {}, and "
          "would now be {}. Make a new plan.",
          was - saved.begin() + 1, shown(was, saved), shown(is, fresh))};
}

std::string state_yaml(const Json& state) {
  std::string text;
  put_block_yaml(text, state, "");
  return text;
}

} // namespace gpuvet::change
