#pragma once

#include "gates/coverage.hpp"

#include <span>

// What NVIDIA's driver says of each GPU's state. These checks belong to the driver gate.
namespace gpuvet::health {

void check_recovery(const Facts& facts, Findings& findings);
void check_ecc(const Facts& facts, Findings& findings);
void check_repairs(const Facts& facts, Findings& findings);
void check_hidden_remaps(const Facts& facts, Findings& findings);
void check_inforom(const Facts& facts, Findings& findings);
void check_temperature(const Facts& facts, Findings& findings);
void check_slowdown(const Facts& facts, Findings& findings);
void check_power_limit(const Facts& facts, Findings& findings);
void check_twins(const Facts& facts, Findings& findings);
void check_replays(const Facts& facts, Findings& findings);
void check_usable(const Facts& facts, Findings& findings);
void check_fabric_health(const Facts& facts, Findings& findings);
void check_link_errors(const Facts& facts, Findings& findings);

Coverage covers_recovery(const Facts& facts);
Coverage covers_ecc(const Facts& facts);
Coverage covers_repairs(const Facts& facts);
Coverage covers_inforom(const Facts& facts);
Coverage covers_temperature(const Facts& facts);
Coverage covers_slowdown(const Facts& facts);
Coverage covers_power_limit(const Facts& facts);
Coverage covers_twins(const Facts& facts);
Coverage covers_replays(const Facts& facts);
Coverage covers_usable(const Facts& facts);
Coverage covers_fabric(const Facts& facts);
Coverage covers_fabric_health(const Facts& facts);
Coverage covers_nvlinks(const Facts& facts);
Coverage covers_link_errors(const Facts& facts);

// No GPU has a limit below this. A lower figure is a T.Limit offset, or a sensor that means nothing.
constexpr std::int64_t k_lowest_heat_limit = 50;

// One way in which a GPU can be ill. In the texts, {gpus} stands for those that have it, {reset} for how to
// reset them, {links} for how to mend their NVLinks, and {power} for what feeds them.
struct Ailment {
  std::string_view id;
  Severity severity = Severity::warn;
  std::string_view brief;
  // What shows it on one GPU; empty when nothing does.
  std::string (*sign)(const Driver&, const DriverGpu&) = nullptr;
  std::string_view summary;
  std::string_view expected;
  std::string_view advice;
  std::string_view follows; // ids, with spaces between them
};

// Adds one finding for each ailment that some GPU has. Rows of one id go from worst to mildest, and a GPU
// gets only the first.
void diagnose(const Facts& facts, std::span<const Ailment> ailments, Findings& findings);

// The signs that are present, in one line.
std::string join_signs(std::initializer_list<std::string> signs);
std::string flag_sign(const DriverGpu& gpu, Vital flag, std::string_view words);

// Whether MIG keeps the driver from giving its remapped rows.
bool hides_remaps(const DriverGpu& gpu);
// Whether both are the same product. A GPU is not its own twin.
bool are_twins(const DriverGpu& one, const DriverGpu& other);
// Whether it sits on a baseboard, and not in a slot.
bool is_module(const DriverGpu& gpu);
std::string_view link_repair_advice(bool on_baseboard);
std::string reset_advice(const Node& node, const std::set<int>& indices);

} // namespace gpuvet::health
