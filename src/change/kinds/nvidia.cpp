#include "change/kinds/boot.hpp"
#include "change/kinds/kinds.hpp"
#include "change/kinds/nvidia_steps.hpp"
#include "change/kinds/probing.hpp"
#include "change/kinds/registry.hpp"
#include "change/plan/holders.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>

namespace gpuvet::change::nvidia {
namespace {

constexpr const char* k_dwords = "RegistryDwords";

// By name without NVreg_. Nothing means that gpuvet is to stop setting it.
using OptionWishes = std::map<std::string, std::optional<std::string>>;

// Numbers as the driver lists them.
std::optional<std::string> value_in(const std::optional<ModuleOptions>& options, const std::string& name) {
  if (!options || !options->contains(name)) {
    return std::nullopt;
  }
  const std::string& text = options->at(name).value;
  const bool is_negative = text.starts_with('-');
  const auto number = parse_module_number(text.substr(is_negative ? 1 : 0));
  return number ? std::to_string(is_negative ? 0 - *number : *number) : text;
}

Result<std::string> parse_option_name(const Driver& driver, const Yaml& entry) {
  auto name = option_name(entry.key().substr(entry.key().starts_with("NVreg_") ? 6 : 0));
  if (name == k_dwords) {
    return entry.error(
        "give these keys under `registry`, where they are merged with those that are set already");
  }
  if (name.empty() || !std::ranges::all_of(name, [](char c) {
        return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
      })) {
    return entry.error("an option's name has only letters, digits and _");
  }
  if (driver.loaded_options && !driver.loaded_options->contains(listed_name(name)) && !entry.is_null()) {
    std::vector<std::string> names;
    for (const auto& [listed, option] : *driver.loaded_options) {
      names.push_back("NVreg_" + listed);
    }
    const auto nearest = nearest_words("NVreg_" + name, names);
    return entry.error(fmt::format("driver {} lists no such option{}", driver.module_version,
                                   nearest.empty() ? "" : "; did you mean " + join(nearest, " or ") + "?"));
  }
  return name;
}

Result<OptionWishes> parse_options(const Driver& driver, const Yaml& section) {
  OptionWishes wishes;
  for (const Yaml* entry : TRY(section.entries())) {
    const auto name = TRY(parse_option_name(driver, *entry));
    auto& wish = wishes[name];
    if (entry->is_null()) {
      continue;
    }
    const auto number = entry->flag() ? Result<std::uint64_t>(*entry->flag() ? 1 : 0) : entry->number();
    const bool takes_number =
        parse_decimal(value_in(driver.loaded_options, listed_name(name)).value_or("")).has_value();
    // A value that the kernel cannot parse keeps the module from loading at all.
    if (takes_number && (!number || *number > UINT32_MAX)) {
      return entry->error("expected a whole number of 32 bits");
    }
    wish = number ? std::to_string(*number) : TRY(entry->text());
    if (std::ranges::any_of(*wish,
                            [](char c) { return c <= ' ' || c > '~' || contains("\"'\\#$`", {&c, 1}); })) {
      return entry->error("a value for modprobe.d can hold no spaces, quotes or shell characters");
    }
  }
  return wishes;
}

class NvidiaPlanner {
public:
  NvidiaPlanner(Draft& draft, const Yaml& section)
      : m_draft(draft), m_driver(draft.node.driver), m_section(section) {
    for (const auto& [name, option] : m_driver.stored_options.value_or(ModuleOptions{})) {
      if (option.origin == paths::k_nvidia_drop_in) {
        m_own[name] = option.value;
      }
    }
  }

  Result<> run() {
    TRY(m_section.expect_keys({"options", "registry"}));
    const Yaml* options = m_section.find("options");
    const auto wishes = options != nullptr ? TRY(parse_options(m_driver, *options)) : OptionWishes{};
    for (const auto& [name, wish] : wishes) {
      TRY(want_option(name, wish));
    }
    if (const Yaml* registry = m_section.find("registry")) {
      const auto resizes = m_expected.value(
          "EnableResizableBar", value_in(m_driver.stored_options, "EnableResizableBar").value_or("0"));
      TRY(want_registry(*registry, resizes == "1"));
    }
    if (m_file_changes) {
      TRY(add_file());
    }
    if (m_load_differs) {
      add_reload();
    }
    return {};
  }

private:
  std::optional<std::string> loaded(const std::string& name) const {
    return value_in(m_driver.loaded_options, listed_name(name));
  }

  Result<> store(const std::string& name, const std::string& value) {
    const auto& stored = m_driver.stored_options;
    const auto origin = stored && stored->contains(name) ? stored->at(name).origin : "/";
    if (!origin.starts_with('/') || base_name(origin) > base_name(paths::k_nvidia_drop_in)) {
      return m_section.error(fmt::format(
          "NVreg_{} is set in {}, which overrides gpuvet's drop-in; remove it there", name, origin));
    }
    m_own[name] = value;
    m_file_changes = true;
    return {};
  }

  Result<> want_option(const std::string& name, const std::optional<std::string>& wish) {
    if (!wish) {
      const bool was_set = m_own.erase(name) != 0;
      m_file_changes = m_file_changes || was_set;
      m_load_differs = m_load_differs || was_set;
      m_watched.insert(listed_name(name));
      if (was_set) {
        m_dropped.insert(listed_name(name));
      }
      return {};
    }
    const auto stored = value_in(m_driver.stored_options, name);
    // What is only loaded may be the default, which needs no file.
    if ((stored || m_draft.options.at_boot ? stored : loaded(name)) != wish) {
      TRY(store(name, *wish));
    }
    m_expected[listed_name(name)] = *wish;
    m_watched.insert(listed_name(name));
    m_load_differs = m_load_differs || loaded(name) != wish;
    return {};
  }

  Result<> want_registry(const Yaml& section, bool driver_resizes) {
    const auto wishes = TRY(parse_registry(m_draft, section));
    const auto stored = value_in(m_driver.stored_options, k_dwords).value_or("");
    const auto merged = merge_registry(stored, wishes);
    auto changing = unmet_in(loaded(k_dwords).value_or(""), wishes);
    m_load_differs = m_load_differs || !changing.empty();
    changing.merge(unmet_in(stored, wishes));
    TRY(judge_registry(m_draft, section, changing, driver_resizes));
    m_expected[k_dwords] = merged;
    m_loaded_keys = merge_registry(loaded(k_dwords).value_or(""), wishes);
    m_watched.insert(k_dwords);
    return merged == stored ? Result<>() : store(k_dwords, merged);
  }

  Result<> add_file() {
    std::string words;
    for (const auto& [name, value] : m_own) {
      words += parse_module_number(value) ? fmt::format(" NVreg_{}={}", name, as_parameter(value))
                                          : fmt::format(" NVreg_{}=\"{}\"", name, value);
    }
    const bool is_renamed = m_draft.node.settings.nvidia_is_renamed;
    const auto text =
        fmt::format("# Written by `gpuvet apply`. These values override those of files with earlier names.\n"
                    "options nvidia{}\n{}",
                    words, is_renamed ? fmt::format("options nvidia-current{}\n", words) : "");
    Steps steps;
    TRY(add_file_step(steps, m_draft.node, paths::k_nvidia_drop_in, words.empty() ? "" : text));
    for (Step& step : steps) {
      m_draft.add(Phase::prepare, std::move(step));
    }
    m_draft.note(drop_in_note(m_draft.node));
    return {};
  }

  // What the module has now, with the wishes in it. The files may say otherwise, as after insmod.
  Json options_to_load() {
    Json options = loaded_nvidia_options(m_draft.node);
    options.update(m_expected);
    if (m_loaded_keys) {
      options[k_dwords] = *m_loaded_keys;
    }
    for (const auto& name : m_dropped) {
      options.erase(name);
    }
    for (const auto& item : options.items()) {
      const auto stored = m_expected.contains(item.key())
                              ? m_expected.at(item.key()).get<std::string>()
                              : value_in(m_driver.stored_options, option_name(item.key()));
      if (stored && stored == item.value().get<std::string>()) {
        m_from_files.insert(item.key());
      } else if (stored || (item.key() == k_dwords && !item.value().get<std::string>().empty())) {
        m_watched.insert(item.key());
        m_draft.note(
            fmt::format("NVreg_{} stays loaded as '{}'. The next boot takes what the files say, '{}'.",
                        option_name(item.key()), item.value().get<std::string>(), stored.value_or("")));
      }
    }
    return options;
  }

  std::string_view why_no_reload() const {
    return m_draft.options.at_boot || !m_driver.loaded_options ? "The"
           : fabric_manager_runs(m_draft.node)
               ? "Fabric Manager is running, and a reload under it breaks the fabric, so the"
           : !keeps_a_gpu_on_nvidia(m_draft) ? "The module does not load without a GPU to drive, so the"
                                             : "";
  }

  void add_reload() {
    m_draft.treats("NVIDIA's options");
    const auto opening = why_no_reload();
    if (opening.empty()) {
      Json options = options_to_load();
      add_nvidia_load(m_draft,
                      {.options = std::move(options), .shown = m_watched, .from_files = m_from_files});
      return;
    }
    Json before = Json::object();
    for (const auto& name : m_watched) {
      if (const auto value = value_in(m_driver.loaded_options, name)) {
        before[name] = *value;
      }
    }
    m_draft.add(Phase::load, {.kind = "nvidia-options",
                              .target = named_target("nvidia"),
                              .before = before,
                              .after = m_expected,
                              .detail = {{"options", m_watched}},
                              .effect = Effect::reboot,
                              .awaited = true});
    m_draft.note(fmt::format("{} options wait for the module's next load. Reboot, and run `gpuvet confirm`.",
                             opening));
  }

  Draft& m_draft;
  const Driver& m_driver;
  const Yaml& m_section;
  std::map<std::string, std::string> m_own; // what the drop-in is to set
  Json m_expected = Json::object();         // what the files are to give the driver
  std::optional<std::string> m_loaded_keys; // RegistryDwords as it is loaded, with the wishes in it
  std::set<std::string> m_watched;          // what the steps show
  std::set<std::string> m_dropped;          // what the drop-in stops setting
  std::set<std::string> m_from_files;
  bool m_file_changes = false;
  bool m_load_differs = false;
};

Json state(const Node& node) {
  const Driver& driver = node.driver;
  Json section;
  for (const auto& [listed, option] : driver.loaded_options.value_or(ModuleOptions{})) {
    const bool is_set = value_in(driver.stored_options, option_name(listed)).has_value();
    if (listed != k_dwords && (is_set || listed == "EnableResizableBar" || listed == "DmaRemapPeerMmio")) {
      const auto number = parse_decimal(option.value);
      section["options"]["NVreg_" + option_name(listed)] = number ? Json(*number) : Json(option.value);
    }
  }
  for (const RegistryKey& key : registry_keys(driver.loaded_options.value_or(ModuleOptions{}))) {
    if (key.value && key.device.empty()) {
      section["registry"][key.name] =
          *key.value < 10 ? Json(*key.value) : Json(fmt::format("{:#x}", *key.value));
    }
  }
  return section;
}

} // namespace
} // namespace gpuvet::change::nvidia

gpuvet::change::Kind gpuvet::change::nvidia_kind() {
  return {
      .section = "nvidia",
      .plan = [](const Yaml& section, Draft& draft) { return nvidia::NvidiaPlanner(draft, section).run(); },
      .state = nvidia::state,
      .steps = nvidia_step_kinds()};
}
