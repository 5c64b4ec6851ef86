// The typed wrappers against the simulated driver, for the calls that no command makes.

#include "base/worker.hpp"
#include "gates/mig/drift.hpp"
#include "input/decode.hpp"
#include "model/mig_layout.hpp"
#include "nvidia/nvml_mig.hpp"
#include "simulated_server.hpp"

#include <gmock/gmock.h>

namespace gpuvet {
namespace {

using testing::HasSubstr;

std::string with_first_gpu(std::string_view description,
                           Result<std::string> (*use)(const nvml::Mig&, nvml::Device)) {
  const SimulatedServer server(description);
  const auto work = [&]() -> Result<std::string> {
    const auto api = TRY(nvml::Nvml::load(server.root()));
    TRY(api.init());
    return use(nvml::Mig(api), TRY(api.device(0)));
  };
  std::string answer;
  const auto outcome = run_worker(
      {Duration(60'000)},
      [&](const Channel& channel) {
        const auto result = work();
        channel.send(result ? *result : result.error().message);
      },
      [&](std::string_view message) { answer = message; });
  return outcome ? answer : outcome.error().message;
}

TEST(MigInterface, CreatesWithNoPlacementAndFindsThingsAgain) {
  const auto use = [](const nvml::Mig& mig, nvml::Device gpu) -> Result<std::string> {
    TRY(mig.set_mode(gpu, true));
    auto* const instance = TRY(mig.create(gpu, 9, std::nullopt));
    auto* const compute = TRY(mig.create(instance, 0, std::nullopt));
    auto* const device = TRY(mig.device(gpu, 0));
    const bool found_again = TRY(mig.instance_id(device)) == TRY(mig.info(instance)).id &&
                             TRY(mig.compute_id(device)) == TRY(mig.info(compute)).id;
    return fmt::format("{} {} {} {}", found_again, TRY(mig.remaining(gpu, 9)),
                       TRY(mig.remaining(instance, 0)), mig.destroy(instance).error().message);
  };
  EXPECT_EQ(with_first_gpu("devices: [a100]", use),
            "true 1 2 nvmlGpuInstanceDestroy: In use by another client (19)");
}

TEST(MigInterface, EnforcesLimitsAndPrivilege) {
  const auto two_with_media = [](const nvml::Mig& mig, nvml::Device gpu) -> Result<std::string> {
    TRY(mig.create(gpu, 20, std::nullopt));
    TRY(mig.create(gpu, 20, std::nullopt).within("second"));
    return "created";
  };
  const std::string enabled = "devices: [{model: a100, gpu: {mig: true}}]\n";
  EXPECT_EQ(with_first_gpu(enabled, two_with_media),
            "second: nvmlDeviceCreateGpuInstance: Insufficient Resources (23)");
  EXPECT_THAT(with_first_gpu(enabled + "unprivileged: true", two_with_media),
              HasSubstr("Insufficient Permissions"));
  EXPECT_THAT(with_first_gpu("devices: [a100]", two_with_media), HasSubstr("Not Supported"));
}

constexpr std::string_view k_partitioned = R"(
devices:
  - {model: a100, gpu: {mig: true, mig_instances: [{profile: 3g.20gb, start: 4, compute: [2, 1]}, {profile: 1g.5gb}]}}
  - a100
)";

Node mig_node_of(const std::string& description) {
  const SimulatedServer server(description);
  return load_mig_node(server.root(), Duration(60'000), MigDetail::all);
}

std::string drift_of(const Node& node, const std::string& yaml,
                     MigExpectation source = MigExpectation::profile) {
  const auto file = Yaml::parse("profile", yaml);
  std::vector<std::string> lines;
  for (const Finding& finding : mig_drift(node, *mig::parse_section(*file->find("mig")), source)) {
    lines.push_back(
        fmt::format("{} x{}: {}", to_string(finding.severity), finding.subjects.size(), finding.observed));
  }
  return join(lines, "\n");
}

TEST(MigDrift, ComparesWithAProfileOrThePersistedState) {
  const Node node = mig_node_of(std::string(k_partitioned));
  const auto captured = mig_profile_section(node);
  EXPECT_EQ(drift_of(node, captured), "");
  EXPECT_EQ(drift_of(mig_node_of(std::string(k_partitioned) + "unprivileged: true"), captured), "");

  const Node rebooted = mig_node_of("devices: [{model: a100, gpu: {mig: true}}, a100]");
  EXPECT_EQ(drift_of(rebooted, captured, MigExpectation::persisted), "fail x1: no instances");
  EXPECT_EQ(drift_of(rebooted, "mig: [{gpus: all, enabled: true}]"), "fail x1: MIG off");

  const std::string moved = "mig: [{gpus: 0000:01:00.0, instances: [1g.5gb@1, 1c.3g.20gb, 2c.3g.20gb]}]";
  EXPECT_EQ(drift_of(node, moved), "fail x1: 1g.5gb at 0, 3g.20gb (2c, 1c) at 4");
  EXPECT_THAT(drift_of(node, moved, MigExpectation::persisted), testing::StartsWith("warn"));
  EXPECT_THAT(drift_of(Node{}, moved), testing::StartsWith("unknown"));
}

} // namespace
} // namespace gpuvet
