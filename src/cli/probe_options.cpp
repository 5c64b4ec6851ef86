#include "cli/probe_options.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "input/probe/run_json.hpp"

#include <cstdlib>

namespace gpuvet::cli {
namespace {

constexpr Duration k_probe_timeout = std::chrono::seconds(60);
// Loading and compiling a large model takes minutes. A server that ends is not waited for.
constexpr Duration k_start_wait = std::chrono::minutes(15);

std::string option_for_field(std::string_view name) {
  return "--" + replace_all(name, "_", "-");
}

// A value that the options, the profile, the baseline and a saved run may each state.
template <typename T>
class Agreement {
public:
  explicit Agreement(std::string_view name) : m_name(name) {}

  Result<> hear(const std::string& source, const T& value) {
    if (m_value && *m_value != value) {
      return invalid("runs compare only under the same model and workload, but {} has {} and {} has {}",
                     m_source, describe(*m_value), source, describe(value));
    }
    m_source = source;
    m_value = value;
    return {};
  }

  T value_or(const T& fallback) const { return m_value.value_or(fallback); }

private:
  std::string describe(const T& value) const {
    if constexpr (std::is_same_v<T, std::vector<probe::Question>>) {
      return value.empty() ? "the built-in questions" : "questions of its own";
    } else {
      return fmt::format("{} {}", m_name, value);
    }
  }

  std::string_view m_name;
  std::string m_source;
  std::optional<T> m_value;
};

// Saved runs, by the names of their files.
using ProbeRuns = std::vector<std::pair<std::string, const probe::Run*>>;

ProbeRuns baseline_as_runs(const Arguments& arguments, const application::Standard& standard) {
  return standard.baseline ? ProbeRuns{{arguments.text("--baseline"), &*standard.baseline}} : ProbeRuns{};
}

Result<std::string> agree_on_model(const Arguments& arguments, const application::Expectations& profile,
                                   const ProbeRuns& runs) {
  Agreement<std::string> model("the model");
  if (arguments.has("--model")) {
    TRY(model.hear("the command line", arguments.text("--model")));
  }
  if (!profile.model.empty()) {
    TRY(model.hear("the profile", profile.model));
  }
  for (const auto& [name, run] : runs) {
    if (!run->model.empty()) {
      TRY(model.hear(name, run->model));
    }
  }
  return model.value_or("");
}

Result<probe::Workload> agree_on_workload(const Arguments& arguments,
                                          const application::Expectations& profile, const ProbeRuns& runs) {
  probe::Workload workload;
  for (const probe::WorkloadField& setting : probe::k_settings) {
    Agreement<std::uint64_t> number(setting.name);
    if (const auto option = option_for_field(setting.name); arguments.has(option)) {
      const auto given = TRY(arguments.number(option, 0));
      if (given < setting.least || given > setting.most) {
        return invalid("{}: {} is not from {} to {}", option, given, setting.least, setting.most);
      }
      TRY(number.hear("the command line", given));
    }
    if (const auto stated = profile.workload.find(std::string(setting.name));
        stated != profile.workload.end()) {
      TRY(number.hear("the profile", stated->second));
    }
    for (const auto& [name, run] : runs) {
      TRY(number.hear(name, run->workload.*setting.value));
    }
    const bool is_requests = setting.value == &probe::Workload::requests;
    workload.*setting.value =
        number.value_or(is_requests ? 2 * probe::k_rounds * workload.concurrency : workload.*setting.value);
  }
  if (workload.requests < probe::k_rounds * workload.concurrency) {
    return invalid("{} requests cannot keep {} in flight through {} rounds; ask for {} or more",
                   workload.requests, workload.concurrency, probe::k_rounds,
                   probe::k_rounds * workload.concurrency);
  }
  Agreement<std::vector<probe::Question>> questions("questions");
  if (!profile.questions.empty()) {
    TRY(questions.hear("the profile", profile.questions));
  }
  for (const auto& [name, run] : runs) {
    TRY(questions.hear(name, run->workload.questions));
  }
  workload.questions = questions.value_or({});
  return workload;
}

Result<probe::Endpoint> read_probe_endpoint(const Arguments& arguments) {
  probe::Endpoint endpoint{.url = TRY(probe::parse_api_url(arguments.text("--url")).within("--url"))};
  // Not OPENAI_API_KEY: that one is often set, and meant for another server.
  const char* variable = std::getenv("GPUVET_API_KEY");
  if (const auto file = arguments.text("--api-key-file"); arguments.has("--api-key-file")) {
    const auto key = TRY(clean_text(TRY(read_file(file, 16 * k_kib))).within(file));
    endpoint.api_key = TRY(probe::parse_api_key(key).within(file));
  } else if (variable != nullptr && *variable != '\0') {
    endpoint.api_key = TRY(probe::parse_api_key(variable).within("GPUVET_API_KEY"));
  }
  if (arguments.has("--ca-file")) {
    endpoint.ca_file = arguments.text("--ca-file");
    if (!contains(TRY(read_file(endpoint.ca_file, 16 * k_mib)), "CERTIFICATE-----")) {
      return invalid("{}: holds no certificate in PEM form", endpoint.ca_file);
    }
  }
  return endpoint;
}

} // namespace

Result<probe::Run> load_probe_run(const std::string& path) {
  return probe::parse_run(TRY(read_document_file(path, limits::k_probe_run_size))).within(input_name(path));
}

Result<application::Standard> load_probe_standard(const Arguments& arguments) {
  application::Standard standard;
  if (arguments.has("--profile")) {
    const Yaml profile = TRY(Yaml::load(arguments.text("--profile")));
    TRY(profile.expect_version(1));
    if (const Yaml* section = profile.find("application")) {
      standard.profile = TRY(application::parse_expectations(*section));
      standard.has_profile = true;
    }
  }
  if (const auto path = arguments.text("--baseline"); arguments.has("--baseline")) {
    standard.baseline = TRY(load_probe_run(path));
    TRY(application::check_baseline(*standard.baseline).within(path));
  }
  if (const auto text = arguments.text("--tolerance"); arguments.has("--tolerance")) {
    standard.profile.tolerance = application::parse_percentage(text);
    if (!standard.profile.tolerance) {
      return invalid("--tolerance: '{}' is not a percentage, such as 10%", text);
    }
  }
  return standard;
}

Result<probe::ProbePlan> plan_probe(const Arguments& arguments, const application::Standard& standard) {
  const auto runs = baseline_as_runs(arguments, standard);
  probe::ProbePlan plan;
  plan.endpoint = TRY(read_probe_endpoint(arguments));
  plan.model = TRY(agree_on_model(arguments, standard.profile, runs));
  plan.workload = TRY(agree_on_workload(arguments, standard.profile, runs));
  if (standard.baseline && standard.baseline->workload.prompts != plan.workload.prompts) {
    return invalid("{}: made with the prompts of another gpuvet; save a new baseline", runs.front().first);
  }
  for (const auto& [name, field] : probe::k_deployment_fields) {
    plan.deployment.*field = arguments.text(option_for_field(name));
  }
  plan.timeout = TRY(arguments.duration("--timeout", k_probe_timeout));
  const Duration allowed(static_cast<Duration::rep>(1000 * standard.profile.ready_seconds.value_or(0)));
  const Duration to_start = arguments.has("--serve") ? k_start_wait : Duration();
  plan.wait = TRY(arguments.duration("--wait", std::max({plan.timeout, allowed, to_start})));
  plan.long_words_stated = arguments.has("--long-words") || standard.profile.workload.contains("long_words");
  plan.max_tokens_stated = arguments.has("--max-tokens") || standard.profile.workload.contains("max_tokens");
  return plan;
}

Result<> check_saved_probe(const Arguments& arguments, const application::Standard& standard,
                           const probe::Run& run) {
  auto runs = baseline_as_runs(arguments, standard);
  runs.emplace_back(arguments.text("--from"), &run);
  TRY(agree_on_model(arguments, standard.profile, runs));
  TRY(agree_on_workload(arguments, standard.profile, runs));
  if (runs.front().second->workload.prompts != run.workload.prompts) {
    return invalid("{} and {} were made with different prompts", runs.front().first, runs.back().first);
  }
  return {};
}

} // namespace gpuvet::cli
