#include "change/plan/step.hpp"

#include "change/plan/kind.hpp"

#include <algorithm>

namespace gpuvet::change {
namespace {

constexpr std::array k_effect_names{"live", "reset", "reboot"};
constexpr std::array k_progress_names{"planned", "started",  "done",   "skipped",
                                      "pending", "deferred", "failed", "in-doubt"};

} // namespace

std::string_view to_string(Effect effect) {
  return k_effect_names.at(static_cast<std::size_t>(effect));
}

std::string_view to_string(Progress progress) {
  return k_progress_names.at(static_cast<std::size_t>(progress));
}

std::string setting_key(const Target& target, std::string_view kind) {
  return fmt::format("{}: {}", target.key(), kind);
}

std::string Step::setting_key() const {
  return change::setting_key(target, setting.empty() ? kind : setting);
}

std::string Step::name() const {
  return fmt::format("{} of {}", kind, target.str());
}

bool Step::may_have_written() const {
  return progress != Progress::planned && progress != Progress::skipped && progress != Progress::deferred;
}

const std::vector<std::string>& judgement_ids() {
  static const std::vector<std::string> ids{"virtual-machine",     "iommu-translated",    "isolation-loss",
                                            "no-recovery-console", "unsafe-driver-key",   "mig-loss",
                                            "device-busy",         "changed-since",       "several-settings",
                                            "device-moved",        "firmware-unverified", "settings-reset",
                                            "different-module",    "unsupported-p2p"};
  return ids;
}

bool Stop::is_judgement() const {
  return std::ranges::count(judgement_ids(), id) != 0;
}

Json steps_json(const Steps& steps) {
  Json list = Json::array();
  for (const Step& step : steps) {
    list.push_back({{"kind", step.kind},
                    {"target", step.target.str()},
                    {"before", step.before},
                    {"after", step.after},
                    {"summary", describe(step)},
                    {"disturbs", or_null(step.disturbs)},
                    {"effect", to_string(step.effect)},
                    {"awaited", step.awaited},
                    {"progress", to_string(step.progress)},
                    {"error", or_null(step.error)},
                    {"identity", target_json(step.target)},
                    {"setting", step.setting},
                    {"detail", step.detail}});
  }
  return list;
}

Steps steps_from(const Json& list) {
  Steps steps;
  for (const Json& json : list) {
    steps.push_back({.kind = field_in<std::string>(json, "kind"),
                     .target = target_from(object_in(json, "identity")),
                     .setting = field_in<std::string>(json, "setting"),
                     .before = json.at("before"),
                     .after = json.at("after"),
                     .detail = json.at("detail"),
                     .effect = named_in<Effect>(k_effect_names, json, "effect"),
                     .awaited = field_in<bool>(json, "awaited"),
                     .disturbs = text_in(json, "disturbs"),
                     .progress = named_in<Progress>(k_progress_names, json, "progress"),
                     .error = text_in(json, "error")});
  }
  return steps;
}

} // namespace gpuvet::change
