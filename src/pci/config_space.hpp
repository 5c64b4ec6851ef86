#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gpuvet::pci {

constexpr std::size_t k_extended_rows = 240;

// The rows from 100 to ff0 of `lspci -xxxx`, if the text starts with all of them; otherwise empty.
// They are four fifths of such a listing, and a decoder reads few of them.
std::string_view extended_rows(std::string_view text);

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
  void clear() {
    m_known.reset();
    m_deferred = {};
  }
  void put(std::size_t offset, std::string_view bytes);

  // Takes one line of `lspci -x`, such as "10: 00 00 00 fe". False when the line is something else.
  bool add_row(std::string_view line);
  // Takes extended_rows, which must outlive this, and decodes each on first use. False for other text.
  bool defer_extended_rows(std::string_view text);
  // What is known, in the same form.
  std::string rows() const;

private:
  Fetch m_fetch;
  std::string_view m_deferred;
  std::array<std::uint8_t, k_size> m_bytes{};
  std::bitset<k_size / 4> m_known;
};

} // namespace gpuvet::pci
