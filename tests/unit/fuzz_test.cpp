// A short, seeded run of each fuzz target, on damaged copies of the project's samples.

#include "../fuzz/targets.hpp"
#include "base/files.hpp"
#include "base/gzip.hpp"
#include "base/tar.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace gpuvet {
namespace {

std::string fuzz_sample(std::string_view name) {
  return read_file(fmt::format("{}/tests/samples/{}", GPUVET_SOURCE_FOLDER, name), k_mib).value();
}

// The sample bundle's manifest and the files of one GPU.
std::string small_bundle(const Archive& bundle) {
  Archive files;
  for (const auto& [name, content] : bundle) {
    if (contains_any(name, {"manifest.json", "devices/.list", "0000:01:00.0/"})) {
      files[std::string(*after(name, "/"))] = content;
    }
  }
  return write_tar(files, 0);
}

std::string registers_in(std::string_view rows) {
  std::string bytes;
  for (const auto word : split_words(rows)) {
    if (word.ends_with(':')) {
      bytes.resize(parse_hex(before(word, ":")).value_or(0));
    } else {
      bytes += static_cast<char>(parse_hex(word).value_or(0));
    }
  }
  return bytes;
}

std::map<std::string_view, std::string> fuzz_seeds() {
  const Archive bundle = *read_tar(gunzip(fuzz_sample("bundle-1.tar.gz"), k_gib)->bytes);
  const auto errors = fuzz_sample("text/kernel-errors.log");
  const auto listing = fuzz_sample("text/lspci.txt");
  return {{"config-space",
           registers_in(bundle.at("gpuvet-bundle/evidence/sys/bus/pci/devices/0000:01:00.0/config"))},
          {"lspci", listing},
          {"kernel-log", errors},
          {"nvidia-smi", fuzz_sample("text/nvidia-smi-q.txt") + fuzz_sample("text/nvidia-smi-views.txt")},
          {"bug-report",
           fmt::format("Start of NVIDIA bug report\n{0:_<44}\n*** /proc/cmdline\niommu=pt\n{0:_<44}\n{1}{2}",
                       "", listing, errors)},
          {"other-tools", fuzz_sample("text/tool-rdma.txt") + fuzz_sample("text/tool-nccl-topology.xml") +
                              fuzz_sample("text/tool-dcgmi.txt") + fuzz_sample("text/tool-nvbandwidth.json")},
          {"tar", small_bundle(bundle)},
          {"event-stream", fuzz_sample("text/chat-stream.txt")},
          {"host-files", "grub\nGRUB_CMDLINE_LINUX=\"iommu=pt\"\n"
                         "GRUB_CMDLINE_LINUX_DEFAULT=\"quiet pci=realloc,noaer intel_iommu=on\"\n"},
          {"documents", "profile\n" + fuzz_sample("profile-1.yaml")},
          {"journal", fuzz_sample("change-1.json")}};
}

// Each edit replaces a stretch with another of the same text, or with any bytes.
std::string damaged(std::string bytes) {
  const auto up_to = [](std::size_t most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, most + 1));
  };
  for (std::size_t edits = 1 + up_to(3); edits > 0; --edits) {
    const auto filling =
        up_to(1) == 0 ? bytes.substr(up_to(bytes.size()), up_to(80)) : *rc::gen::arbitrary<std::string>();
    const auto at = up_to(bytes.size());
    bytes.replace(at, up_to(1) == 0 ? filling.size() : up_to(80), filling);
  }
  return bytes;
}

TEST(Fuzz, EveryTargetTakesItsSampleAndSurvivesDamageToIt) {
  const auto seeds = fuzz_seeds();
  for (const fuzz::Target& target : fuzz::targets()) {
    const std::string& seed = seeds.at(target.name);
    EXPECT_TRUE(target.run(seed)) << target.name;
    EXPECT_TRUE(rc::check(std::string(target.name), [&] { target.run(damaged(seed)); }));
  }
}

} // namespace
} // namespace gpuvet
