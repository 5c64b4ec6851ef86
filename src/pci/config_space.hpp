#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet::pci {

// A function's config space, with a record of which dwords are known: a hole is not a register of all ones.
class ConfigSpace {
public:
  static constexpr std::size_t k_size = 4096;

  // Gives the bytes at an offset, or fewer where they cannot be read.
  using Fetch = std::function<std::string(std::size_t offset, std::size_t length)>;

  ConfigSpace() = default;
  // Fetches each dword on first use, so a decoder touches only the registers that it needs.
  explicit ConfigSpace(Fetch fetch) : m_fetch(std::move(fetch)) {}

  static ConfigSpace from_rows(std::string_view text);

  std::optional<std::uint32_t> dword(std::size_t offset);
  std::optional<std::uint16_t> word(std::size_t offset);
  std::optional<std::uint8_t> byte(std::size_t offset);

  bool empty() const { return m_known.none(); }
  void clear() { m_known.reset(); }
  void put(std::size_t offset, std::string_view bytes);

  // Takes one line of `lspci -x`, such as "10: 00 00 00 fe". False when the line is something else.
  bool add_row(std::string_view line);
  // What is known, in the same form.
  std::string rows() const;

private:
  Fetch m_fetch;
  std::array<std::uint8_t, k_size> m_bytes{};
  std::bitset<k_size / 4> m_known;
};

} // namespace gpuvet::pci
