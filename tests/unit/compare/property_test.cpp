#include "base/units.hpp"
#include "change/engine/harm.hpp"
#include "compare/diff.hpp"
#include "gates/profile/profile.hpp"

#include <gmock/gmock.h>

#include <cstdio>
#include <fstream>

#include <unistd.h>

namespace gpuvet {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::FieldsAre;
using testing::IsEmpty;

pci::Function& device_on(Node& node, const char* address) {
  return node.tree.ensure(*pci::parse_address(address));
}

constexpr const char* k_port_address = "0000:00:01.0";
constexpr const char* k_gpu_address = "0000:01:00.0";
constexpr const char* k_drive_address = "0000:00:02.0";

// One GPU below a root port, and one drive.
Node node_with_gpu_and_drive() {
  Node node{.inventory = Inventory::complete, .inventory_confirmed = true};
  pci::Function& port = device_on(node, k_port_address);
  port.role = pci::Role::bridge;
  port.on_root_bus = true;
  port.port_type = pci::PortType::root_port;
  port.acs = pci::Acs{};
  port.link = pci::LinkEnd{4, 16, 4, 16, 4};
  pci::Function& gpu = device_on(node, k_gpu_address);
  gpu.role = pci::Role::gpu;
  gpu.parent = port.address;
  gpu.sight = pci::Sight::full;
  gpu.link = port.link;
  gpu.max_payload = 256;
  gpu.driver = "nvidia";
  gpu.iommu = pci::IommuMode::identity;
  gpu.bars_known = true;
  gpu.bars = {{.index = 1, .start = 64 * k_gib, .size = 64 * k_gib}};
  node.driver.gpus[0] = {.address = gpu.address, .vbios = "96.00.AA", .nvlinks = 4};
  pci::Function& drive = device_on(node, k_drive_address);
  drive.role = pci::Role::nvme;
  drive.driver = "nvme";
  return node;
}

auto is_change(std::string_view id, Weight weight, const char* before, const char* after) {
  return AllOf(Field(&Difference::id, id), Field(&Difference::weight, weight),
               Field(&Difference::before, before), Field(&Difference::after, after));
}

TEST(PropertyTable, IdsAndProfileKeysAreUnique) {
  std::set<std::string_view> ids;
  for (const Property& row : properties()) {
    EXPECT_TRUE(ids.insert(row.id).second) << row.id;
    EXPECT_EQ(find_property(&Property::profile_key, row.profile_key),
              row.profile_key.empty() ? nullptr : &row)
        << row.id;
    EXPECT_TRUE(row.fleet_label.empty() || row.list == Property::List::gpus) << row.id;
  }
}

TEST(NodeDiff, WeighsAChangeOnAGpuAboveOneOnADrive) {
  Node after = node_with_gpu_and_drive();
  device_on(after, k_drive_address).driver = "";
  device_on(after, k_gpu_address).driver = "vfio-pci";
  device_on(after, k_gpu_address).bars[0].size = 256 * k_mib;
  EXPECT_THAT(diff_nodes(node_with_gpu_and_drive(), after).differences,
              ElementsAre(is_change("driver", Weight::high, "nvidia", "vfio-pci"),
                          is_change("bars.1", Weight::high, "64 GiB", "256 MiB"),
                          is_change("driver", Weight::medium, "nvme", "none")));
}

TEST(NodeDiff, WhatOneSideDoesNotShowIsNoDifference) {
  Node after = node_with_gpu_and_drive();
  after.driver.gpus[0].nvlinks.reset();
  after.driver.gpus[0].vbios = "96.00.aa";
  const Diff diff = diff_nodes(node_with_gpu_and_drive(), after);
  EXPECT_THAT(diff.differences, IsEmpty());
  EXPECT_THAT(diff.not_compared, ElementsAre("NVLinks"));
}

TEST(NodeDiff, EachGuardedPropertyIsASideEffectUnlessAStepAsksForIt) {
  Node after = node_with_gpu_and_drive();
  device_on(after, k_port_address).acs->control = 0x1d;
  device_on(after, k_port_address).link->target_generation = 3;
  device_on(after, k_gpu_address).sriov = pci::Sriov{.enabled = 2};
  device_on(after, k_gpu_address).max_payload = 128;
  after.driver.gpus[0].vbios = "96.00.BB";
  EXPECT_EQ(change::side_effects(node_with_gpu_and_drive(), after, {}).size(), 5U);
  change::Step step{.kind = "acs"};
  step.target.address = k_port_address;
  EXPECT_EQ(change::side_effects(node_with_gpu_and_drive(), after, {step}).size(), 4U);
}

TEST(NodeProfile, CaptureLeavesOutDefaultsAndSurvivesAFile) {
  const Profile captured = capture_profile(node_with_gpu_and_drive(), false);
  const auto path = fmt::format("{}profile-{}.yaml", testing::TempDir(), ::getpid());
  std::ofstream(path) << profile_yaml(captured, "", {});
  const auto loaded = load_profile(path);
  std::remove(path.c_str());
  ASSERT_TRUE(loaded) << loaded.error().message;
  const Traits gpu{{"acs", "[0x0000]"},   {"bars.1", "64 GiB"}, {"driver", "nvidia"},  {"generation", "4"},
                   {"iommu", "identity"}, {"nvlinks", "4"},     {"vbios", "96.00.aa"}, {"width", "16"}};
  EXPECT_THAT(*loaded->devices,
              ElementsAre(FieldsAre(testing::_, gpu), FieldsAre(testing::_, Traits{{"driver", "nvme"}})));
}

TEST(NodeProfile, AMismatchFailsTheGateOfItsProperty) {
  Node node = node_with_gpu_and_drive();
  const Profile profile = capture_profile(node, false);
  node.driver.gpus[0].nvlinks = 3;
  Verdict verdict;
  hold_against_profile(observe(node), profile, today(), verdict);
  EXPECT_THAT(verdict.findings(),
              ElementsAre(AllOf(Field(&Finding::id, "profile-mismatch"), Field(&Finding::gate, Gate::driver),
                                Field(&Finding::expected, "4"), Field(&Finding::observed, "3"))));
}

} // namespace
} // namespace gpuvet
