// The keys follow p2p_caps.c, kernel_bif.c and the bus code of NVIDIA's open module, from 535 to 595:
// - ForceP2P is honoured before the chipset, the root ports and the firmware are asked.
// - The mailbox is the default path in every branch, so it needs no other key.
// - BAR1 is chosen by RMForceP2PType=2 up to 570, and by RMPcieP2PType=1 from 575.
// - The code for BAR1 is built for the RTX 50 series from 570, and never for Turing, Ampere or Ada.
// - BAR1 needs a static mapping. The automatic one wants spare room, which a 32 GiB card lacks.

#include "change/recipes/recipes.hpp"

#include "base/lists.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::change {
namespace {

constexpr DeviceRange k_cmp_90hx[] = {{0x220d, 0x220d}};
// The CMP 50HX, 40HX, 30HX and 70HX.
constexpr DeviceRange k_other_cmps[] = {
    {0x1e09, 0x1e09}, {0x1f0b, 0x1f0b}, {0x2189, 0x2189}, {0x248a, 0x248a}};
constexpr DeviceRange k_rtx_5090[] = {{0x2b85, 0x2b8c}};
// From the RTX 5080 down to the 5050.
constexpr DeviceRange k_other_rtx_50[] = {
    {0x2c02, 0x2c05}, {0x2d04, 0x2d05}, {0x2d83, 0x2d83}, {0x2f04, 0x2f04}};
// The RTX 3090, 4090 and 5090.
constexpr DeviceRange k_patched_cards[] = {{0x2203, 0x2204}, {0x2684, 0x2685}, {0x2b85, 0x2b8c}};

constexpr std::string_view k_mailbox_keys = "ForceP2P=0x11";
constexpr std::string_view k_old_bar1_keys = "ForceP2P=0x11;RMForceP2PType=2;RMForceStaticBar1=1";
constexpr std::string_view k_bar1_keys = "ForceP2P=0x11;RMPcieP2PType=1;RMForceStaticBar1=1";

constexpr std::string_view k_module_source = "NVIDIA's open module";
constexpr std::string_view k_cmp_report = "iatethelogs/cmp90hx_pwner, on driver 610.43.03";
constexpr std::string_view k_bar1_report =
    "a public test of two 32 GiB GeForce cards on stock driver 595.91.07";

constexpr Recipe k_recipes[] = {
    {.name = "mailbox",
     .devices = k_cmp_90hx,
     .first_branch = 535,
     .keys = k_mailbox_keys,
     .proof = Proof::reduced,
     .source = k_cmp_report},
    {.name = "mailbox-unlocked",
     .devices = k_cmp_90hx,
     .first_branch = 535,
     .keys = "ForceP2P=0x11;RMDisableFeatureDisablement=1",
     .proof = Proof::reduced,
     .source = k_cmp_report},
    {.name = "mailbox",
     .devices = k_other_cmps,
     .first_branch = 535,
     .keys = k_mailbox_keys,
     .source = k_module_source},
    {.name = "bar1",
     .devices = k_rtx_5090,
     .first_branch = 570,
     .last_branch = 570,
     .needs_whole_bar1 = true,
     .keys = k_old_bar1_keys,
     .source = k_module_source},
    {.name = "bar1",
     .devices = k_rtx_5090,
     .first_branch = 575,
     .needs_whole_bar1 = true,
     .keys = k_bar1_keys,
     .proof = Proof::reduced,
     .source = k_bar1_report},
    {.name = "bar1-unlocked",
     .devices = k_rtx_5090,
     .first_branch = 575,
     .needs_whole_bar1 = true,
     .keys = "ForceP2P=0x11;RMPcieP2PType=1;RMForceStaticBar1=1;RMDisableFeatureDisablement=1",
     .proof = Proof::reduced,
     .source = k_bar1_report},
    {.name = "bar1",
     .devices = k_other_rtx_50,
     .first_branch = 570,
     .last_branch = 570,
     .needs_whole_bar1 = true,
     .keys = k_old_bar1_keys,
     .source = k_module_source},
    {.name = "bar1",
     .devices = k_other_rtx_50,
     .first_branch = 575,
     .needs_whole_bar1 = true,
     .keys = k_bar1_keys,
     .source = k_module_source},
    {.name = "patched-bar1",
     .devices = k_patched_cards,
     .first_branch = 550,
     .needs_patch = true,
     .needs_whole_bar1 = true,
     .proof = Proof::reported,
     .source = "the forks of open-gpu-kernel-modules by tinygrad and aikitoria"},
};

} // namespace

Recipes recipes_for(const DriverGpu& gpu) {
  const auto has_gpu = [&](const DeviceRange& range) {
    return gpu.id && gpu.id->device >= range.first && gpu.id->device <= range.last;
  };
  Recipes found;
  for (const Recipe& recipe : k_recipes) {
    if (std::ranges::any_of(recipe.devices, has_gpu)) {
      found.push_back(&recipe);
    }
  }
  return found;
}

std::vector<std::string> recipe_names() {
  std::vector<std::string> names;
  for (const Recipe& recipe : k_recipes) {
    add_unless_listed(names, std::string(recipe.name));
  }
  return names;
}

std::string_view in_words(Proof proof) {
  constexpr std::array words{"Its users report that it works",
                             "One owner reports success with these keys among others",
                             "It follows from the source alone, and nobody has reported success"};
  return words.at(static_cast<std::size_t>(proof));
}

} // namespace gpuvet::change
