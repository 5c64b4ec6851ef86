#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gpuvet::pci {

constexpr std::uint8_t k_cap_express = 0x10;

// The names are lspci's, so that findings can be compared with its output, and its output read back.
struct NamedBit {
  std::uint32_t mask;
  std::string_view name;
};

constexpr std::array<NamedBit, 7> k_acs_bits{{{0x01, "SrcValid"},
                                              {0x02, "TransBlk"},
                                              {0x04, "ReqRedir"},
                                              {0x08, "CmpltRedir"},
                                              {0x10, "UpstreamFwd"},
                                              {0x20, "EgressCtrl"},
                                              {0x40, "DirectTrans"}}};

constexpr std::uint32_t k_unsupported_request = 1U << 20;

constexpr std::array<NamedBit, 12> k_uncorrectable_bits{{{1U << 4, "DLP"},
                                                         {1U << 5, "SDES"},
                                                         {1U << 12, "TLP"},
                                                         {1U << 13, "FCP"},
                                                         {1U << 14, "CmpltTO"},
                                                         {1U << 15, "CmpltAbrt"},
                                                         {1U << 16, "UnxCmplt"},
                                                         {1U << 17, "RxOF"},
                                                         {1U << 18, "MalfTLP"},
                                                         {1U << 19, "ECRC"},
                                                         {k_unsupported_request, "UnsupReq"},
                                                         {1U << 21, "ACSViol"}}};

constexpr std::array<NamedBit, 5> k_correctable_bits{{{1U << 0, "RxErr"},
                                                      {1U << 6, "BadTLP"},
                                                      {1U << 7, "BadDLLP"},
                                                      {1U << 8, "Rollover"},
                                                      {1U << 12, "Timeout"}}};

inline std::vector<std::string> bit_names(std::uint32_t value, std::span<const NamedBit> bits) {
  std::vector<std::string> names;
  for (const auto& bit : bits) {
    if ((value & bit.mask) != 0) {
      names.emplace_back(bit.name);
    }
  }
  return names;
}

} // namespace gpuvet::pci
