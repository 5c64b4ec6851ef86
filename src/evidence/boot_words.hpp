// The parameters of PCI and the IOMMU in a host's boot settings. The other words there can be credentials, so
// they never leave this file's functions, and stay byte for byte as they are.
#pragma once

#include "evidence/boot_hosts.hpp"

namespace gpuvet {

// As the kernel will get them, with no quoting.
struct StoredWords {
  std::vector<std::string> earlier; // what comes before `words`, from a place that gpuvet does not write
  std::vector<std::string> words;
};

// Those of a command line that gpuvet merges with.
std::vector<std::string> merged_words_in(std::string_view line);
// An `invalid` error says why gpuvet cannot edit this host's settings.
Result<StoredWords> read_boot_words(const Root& root, const BootHost& host);
// The host's file with these words. Each takes the place of an old one, so that the old words give the old
// file.
Result<std::string> with_boot_words(std::string_view text, const BootHost& host,
                                    const std::vector<std::string>& words);

} // namespace gpuvet
