// The target `documents`: the YAML that people write, and the JSON that gpuvet saves and is given back.

#include "change/plan/plan.hpp"
#include "fleet/acceptance.hpp"
#include "gates/check.hpp"
#include "input/active/stored.hpp"
#include "input/load.hpp"
#include "input/probe/run_json.hpp"
#include "mig/models.hpp"
#include "mig/parted.hpp"
#include "mig/solver.hpp"
#include "support.hpp"

namespace gpuvet::fuzz {
namespace {

const Node& sample_node() {
  static const Node node = [] {
    Node loaded = load_files({GPUVET_SOURCE_FOLDER "/tests/samples/bundle-1.tar.gz"}).value().node;
    // The bundle is older than these readings, and planners stop without them.
    for (auto& [path, reading] : loaded.settings.own_files) {
      reading = failure(Error::Kind::absent, "{} does not exist", path);
    }
    return loaded;
  }();
  return node;
}

void require_explained(const Verdict& verdict) {
  require(std::ranges::count(verdict.findings(), "", &Finding::summary) == 0, "a finding has a summary");
}

bool run_request(std::string_view bytes) {
  const Scratch scratch;
  const auto request = change::read_request(scratch.put("/request", bytes), {});
  if (!accepts(request)) {
    return false;
  }
  const auto plan = change::plan_request(sample_node(), *request);
  if (!accepts(plan)) {
    return false;
  }
  const auto saved = parse_json(to_text(change::steps_json(plan->steps)));
  require(saved && (request->saved || !change::changed_steps(change::steps_from(*saved), plan->steps)),
          "a plan is not stale as soon as it is saved");
  return true;
}

bool run_profile(std::string_view bytes) {
  const Scratch scratch;
  const auto profile = load_profile(scratch.put("/profile", bytes));
  if (!accepts(profile)) {
    return false;
  }
  require_explained(check_node(sample_node(), {.profile = *profile}));
  const auto saved = profile_yaml(*profile, "", {});
  const auto again = load_profile(scratch.put("/profile", saved));
  // The writer serves captured profiles, so figures that no machine has may be refused the second time.
  require(!accepts(again) || (again->p2p == profile->p2p && again->cuda_devices == profile->cuda_devices &&
                              again->pinned == profile->pinned),
          "a saved profile asks for the same pairs and devices");
  return true;
}

bool run_parted(std::string_view bytes) {
  static const std::vector<mig::parted::Gpu> gpus{
      {"0000:01:00.0", "GPU-0", 0x20b010de, 0x134f10de, true, mig::model_of(0x20b0)->profiles},
      {"0000:02:00.0", "GPU-1", 0x26b910de, 0, false, {}}};
  const auto file = Yaml::parse("file", std::string(bytes));
  if (!accepts(file)) {
    return false;
  }
  if (!mig::parted::is_config(*file) && !mig::parted::is_checkpoint(*file)) {
    return accepts(mig::parted::read_hooks(*file));
  }
  auto section = mig::parted::is_config(*file) ? mig::parted::read_config(*file, "", gpus)
                                               : mig::parted::read_checkpoint(*file, gpus);
  if (!accepts(section)) {
    return false;
  }
  // What persists is the solver's layout, under the GPU's own names for the profiles.
  for (mig::Entry& entry : *section) {
    if (entry.instances) {
      const auto layout = mig::solve(gpus.front().profiles, {}, *entry.instances);
      if (layout.is(Error::Kind::failed) || !accepts(layout)) {
        return false;
      }
      entry.instances = mig::pinned_requests(*layout);
    }
  }
  const Json kept = mig::section_json(*section);
  const auto again = mig::parse_section(Yaml::parse("kept", to_text(kept)).value());
  require(again && mig::section_json(*again) == kept, "a layout reads back as it was kept");
  return true;
}

bool run_measurements(std::string_view bytes) {
  const auto results = active::restore(bytes);
  if (!accepts(results)) {
    return false;
  }
  const auto saved = active::store(*results);
  const auto again = active::restore(saved);
  require(again && active::store(*again) == saved, "saved measurements read back as they were");
  if (const auto node = load_bytes("measurements", saved); accepts(node)) {
    require_explained(check_node(*node));
  }
  return true;
}

bool run_probe_run(std::string_view bytes) {
  const auto run = probe::parse_run(bytes);
  if (!accepts(run)) {
    return false;
  }
  const auto saved = to_text(probe::run_json(*run));
  const auto again = probe::parse_run(saved);
  require(again && to_text(probe::run_json(*again)) == saved, "a saved run reads back as it was");
  application::ProbeResult result{*run, {}};
  if (application::check_baseline(*run)) {
    result.standard.baseline = *run;
  }
  require_explained(check_node(sample_node(), {.probe = std::move(result), .tests_only = true}));
  return true;
}

bool run_report(std::string_view bytes) {
  static const Profile profile = load_profile(GPUVET_SOURCE_FOLDER "/tests/samples/profile-1.yaml").value();
  const auto report = parse_document(bytes, "report", 1);
  if (!accepts(report)) {
    return false;
  }
  auto summary = fleet::summarise(*report);
  return accepts(summary) && accepts(fleet::hold_report(*report, profile, false, *summary));
}

constexpr FileKind k_documents[] = {{"request", run_request}, {"profile", run_profile},
                                    {"parted", run_parted},   {"measurements", run_measurements},
                                    {"probe", run_probe_run}, {"report", run_report}};

} // namespace

bool run_document(std::string_view bytes) {
  return run_marked(k_documents, bytes);
}

} // namespace gpuvet::fuzz
