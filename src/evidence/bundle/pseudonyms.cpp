#include "evidence/bundle/pseudonyms.hpp"

#include "base/scanner.hpp"
#include "base/sha256.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <arpa/inet.h>

namespace gpuvet {
namespace {

bool is_hex_digit(char c) {
  return hex_value(c) >= 0;
}

bool ends_word(std::string_view text, std::size_t at) {
  return at >= text.size() || !is_alphanumeric(text[at]);
}

// Names that identify nobody, and that the kernel's own messages use.
bool is_generic(std::string_view lower) {
  constexpr std::string_view words[] = {"root",
                                        "admin",
                                        "user",
                                        "nobody",
                                        "ubuntu",
                                        "debian",
                                        "linux",
                                        "localhost",
                                        "localdomain",
                                        "nvidia",
                                        "amd",
                                        "intel",
                                        "gpu",
                                        "pci",
                                        "vfio",
                                        "iommu",
                                        "dmar",
                                        "nvrm",
                                        "xid",
                                        "aer",
                                        "error",
                                        "bridge",
                                        "window",
                                        "bar",
                                        "mem",
                                        "bus",
                                        "type",
                                        "class",
                                        "kernel",
                                        "host",
                                        "device",
                                        "none",
                                        "null",
                                        "true",
                                        "false",
                                        "unknown",
                                        "default string",
                                        "to be filled by o.e.m.",
                                        "not specified",
                                        "n/a",
                                        "withheld"};
  return lower.size() < 3 || std::ranges::count(words, lower) != 0;
}

// How many characters a pattern such as "xx:xx" matches, where x is a hexadecimal digit.
std::size_t match_shape(std::string_view text, std::string_view shape) {
  const auto fits = [](char wanted, char c) { return wanted == 'x' ? is_hex_digit(c) : wanted == c; };
  return text.size() >= shape.size() && std::equal(shape.begin(), shape.end(), text.begin(), fits)
             ? shape.size()
             : 0;
}

// Six bytes for Ethernet, eight for a GUID or a PCIe serial number, twenty for InfiniBand.
std::size_t match_byte_groups(std::string_view text) {
  for (const std::string_view more : {":xx", "-xx"}) {
    std::size_t length = match_shape(text, "xx");
    while (length != 0 && match_shape(text.substr(length), more) != 0 && ends_word(text, length + 3)) {
      length += 3;
    }
    if (length >= 17) {
      return length;
    }
  }
  return 0;
}

std::string bare_digits(std::string_view text) {
  auto digits = to_lower(text);
  std::erase_if(digits, [](char c) { return !is_hex_digit(c); });
  return digits;
}

// The value after a label, in `Label: value`, `label=value`, `"Label": "value"` or `<label>value<`.
std::string_view labelled_value(std::string_view rest) {
  Scanner scanner(rest.substr(0, 160));
  const auto gap = scanner.take_while([](char c) { return contains("\"':=<> \t", {&c, 1}); });
  if (gap.empty()) {
    return {};
  }
  const bool quoted = gap.size() > 1 && gap.ends_with('"');
  return scanner.take_while([&](char c) { return quoted ? c != '"' && c != '\n' : is_name_character(c); });
}

// A run of letters and digits, with the marks before it.
std::string_view take_piece(Scanner& scanner) {
  const auto rest = scanner.rest();
  const auto marks = scanner.take_while([](char c) { return !is_alphanumeric(c); });
  return rest.substr(0, marks.size() + scanner.take_while(is_alphanumeric).size());
}

std::string piece_key(std::size_t before, std::string_view piece) {
  return fmt::format("{} {}", before, to_lower(piece));
}

} // namespace

std::string Pseudonyms::digits_for(std::string_view value, std::size_t count) const {
  return sha256(m_secret + '\n' + to_lower(value)).substr(0, count);
}

void Pseudonyms::learn(std::string_view kind, std::string_view value) {
  value = trim(value);
  while (!value.empty() && !is_alphanumeric(value.back())) {
    value.remove_suffix(1);
  }
  while (!value.empty() && !is_alphanumeric(value.front())) {
    value.remove_prefix(1);
  }
  const auto lower = to_lower(value);
  const bool is_serial = kind == "serial";
  // A placeholder such as 0000000000, or the PCI address that a USB root hub gives as its serial, is none.
  if (is_generic(lower) ||
      (is_serial && (lower.size() < 5 || lower.find_first_not_of("0:.- ") == std::string::npos ||
                     contains(lower, "0000:") || lower == "to be filled by o.e.m")) ||
      (!is_serial && std::ranges::all_of(lower, is_digit))) {
    return;
  }
  Known& known = is_serial ? m_serials : m_names;
  Piece* last = nullptr;
  for (Scanner scanner(lower); !scanner.done();) {
    const auto key = piece_key(last != nullptr ? last->number : 0, take_piece(scanner));
    last = &known.try_emplace(key, Piece{.number = known.size() + 1}).first->second;
  }
  if (last != nullptr && last->stand_in.empty()) {
    last->stand_in = fmt::format("{}-{}", kind, digits_for(lower, 8));
  }
  if (kind == "host" && contains(value, "-") && !contains(value, "--")) {
    learn("volume", replace_all(value, "-", "--")); // LVM's spelling of a volume group named after the host
  }
  if (kind == "host" && contains(value, ".")) {
    learn(kind, before(value, "."));
    learn("domain", *after(value, "."));
  }
}

void Pseudonyms::learn_from(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> labels[] = {{"serial", "serial"},
                                                                      {"serial number", "serial"},
                                                                      {"serialnumber", "serial"},
                                                                      {"serial_number", "serial"},
                                                                      {"s/n", "serial"},
                                                                      {"servicetag", "serial"},
                                                                      {"service tag", "serial"},
                                                                      {"assettag", "serial"},
                                                                      {"asset tag", "serial"},
                                                                      {"partuuid", "serial"},
                                                                      {"hostname set to", "host"},
                                                                      {"set hostname to", "host"},
                                                                      {"hostname", "host"},
                                                                      {"fqdn", "host"},
                                                                      {"username", "user"},
                                                                      {"adminname", "user"},
                                                                      {"servername", "host"},
                                                                      {"nfs: server", "host"},
                                                                      {"macaddress", "serial"},
                                                                      {"guid", "serial"},
                                                                      {"wwn", "serial"},
                                                                      {"wwpn", "serial"},
                                                                      {"wwnn", "serial"},
                                                                      {"sas_addr", "serial"},
                                                                      {"pdi", "serial"}};
  const auto lower = to_lower(text);
  for (const auto& [label, kind] : labels) {
    for (auto at = lower.find(label); at != std::string::npos; at = lower.find(label, at + 1)) {
      const auto rest = text.substr(at + label.size());
      const auto value = labelled_value(rest);
      // Running text, as in "serial port" or "hostname set", has neither a mark after the label nor a digit
      // in the value.
      const auto gap =
          rest.substr(0, value.empty() ? 0 : static_cast<std::size_t>(value.data() - rest.data()));
      const bool marked = contains_any(gap, {":", "=", "<", ">"}) || contains(label, ":");
      const bool is_address = contains(rest.substr(gap.size() + value.size(), 1), ":");
      if (!is_address &&
          (kind == "serial" ? std::ranges::any_of(value, is_digit) || (marked && label != "serial")
                            : marked)) {
        learn(kind, value);
      }
    }
  }
  // Home folders, CIFS servers and iSCSI names.
  for (const auto& [start, kind] : {std::pair<std::string_view, std::string_view>{"/home/", "user"},
                                    {" \\\\", "host"},
                                    {"mount //", "host"},
                                    {"iqn.", "serial"}}) {
    for (auto at = text.find(start); at != std::string_view::npos; at = text.find(start, at + 1)) {
      learn(kind, Scanner(text.substr(at + start.size(), 256)).take_while([&](char c) {
        return is_name_character(c) || (c == ':' && kind == "serial");
      }));
    }
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const auto length =
            at == 0 || !is_alphanumeric(text[at - 1]) ? match_byte_groups(text.substr(at)) : 0) {
      const auto digits = bare_digits(text.substr(at, length));
      learn("serial", digits);
      learn("serial", "enx" + digits); // systemd names an interface after its address.
      at += length;
    }
  }
}

std::string Pseudonyms::replace_whole(std::string_view kind, std::string_view text) const {
  return trim(text).empty() ? std::string(text) : fmt::format("{}-{}\n", kind, digits_for(trim(text), 8));
}

Pseudonyms::Replacement Pseudonyms::match_known(const Known& known, std::string_view rest) const {
  Replacement longest;
  std::size_t number = 0;
  for (Scanner scanner(rest); !scanner.done();) {
    const auto piece = known.find(piece_key(number, take_piece(scanner)));
    if (piece == known.end()) {
      break;
    }
    number = piece->second.number;
    if (!piece->second.stand_in.empty()) {
      longest = {rest.size() - scanner.rest().size(), piece->second.stand_in};
    }
  }
  return longest;
}

// The stand-in keeps the shape, so that whatever reads the value still can.
Pseudonyms::Replacement Pseudonyms::match_hex_groups(std::string_view rest) const {
  std::size_t length = match_byte_groups(rest);
  for (const std::string_view shape :
       {"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", "xxxxxxxx_xxxx_xxxx_xxxx_xxxxxxxxxxxx",
        "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx", "xxxx:xxxx:xxxx:xxxx", "xxxx.xxxx.xxxx"}) {
    length = length == 0 && ends_word(rest, shape.size()) ? match_shape(rest, shape) : length;
  }
  if (length == 0) {
    return {};
  }
  std::string text(rest.substr(0, length));
  const auto digits = digits_for(bare_digits(text), 64);
  std::size_t next = 0;
  for (char& c : text) {
    c = is_hex_digit(c) ? digits[next++ % digits.size()] : c;
  }
  return {length, text};
}

Pseudonyms::Replacement Pseudonyms::match_network(std::string_view rest) const {
  const auto longest_run = [&](auto allowed) { return Scanner(rest.substr(0, 64)).take_while(allowed); };
  std::array<unsigned char, 16> parsed{};
  for (const int family : {AF_INET6, AF_INET}) {
    std::string token(longest_run(
        [&](char c) { return family == AF_INET ? is_digit(c) || c == '.' : is_hex_digit(c) || c == ':'; }));
    while (token.ends_with('.') || (token.ends_with(':') && !token.ends_with("::"))) {
      token.pop_back();
    }
    if (token.size() > 2 && ends_word(rest, token.size()) &&
        ::inet_pton(family, token.c_str(), parsed.data()) == 1) {
      return {token.size(), "ip-" + digits_for(token, 8)};
    }
  }
  // user@host, as in the line that says who built the kernel. A PCI address after the @ is a boot parameter.
  const auto user = longest_run(is_name_character);
  const auto host = rest.substr(user.size()).starts_with('@')
                        ? Scanner(rest.substr(user.size() + 1)).take_while(is_name_character)
                        : "";
  const std::size_t length = user.size() + 1 + host.size();
  if (!host.empty() && host != "pci" && !(parse_hex(host) && rest.substr(length).starts_with(':'))) {
    return {length, fmt::format("user-{}@host-{}", digits_for(user, 8), digits_for(host, 8))};
  }
  return {};
}

std::string Pseudonyms::scrub(std::string_view text, bool is_prose) const {
  std::string result;
  result.reserve(text.size());
  for (Scanner scanner(text); !scanner.done();) {
    result += scanner.take_while([](char c) { return !is_alphanumeric(c); });
    // /dev/kmsg writes a newline as \x0a, and JSON as \n, which would join the next word.
    if (result.ends_with('\\') && (scanner.rest().starts_with("x0") || scanner.rest().starts_with('n') ||
                                   scanner.rest().starts_with('t'))) {
      const auto escape = scanner.rest().substr(0, scanner.rest().starts_with('x') ? 3 : 1);
      result += escape;
      scanner.skip(escape);
      continue;
    }
    const auto rest = scanner.rest();
    const bool inside_number =
        result.size() > 1 && result.back() == '.' && is_digit(result[result.size() - 2]);
    Replacement found = is_prose && !inside_number ? match_network(rest) : Replacement{};
    found = found.length != 0 && match_byte_groups(rest) < found.length ? found : match_hex_groups(rest);
    found = found.length != 0 ? found : match_known(m_serials, rest);
    found = found.length != 0 || !is_prose ? found : match_known(m_names, rest);
    result += found.length != 0 ? found.text : scanner.take_while(is_alphanumeric);
    scanner.skip(rest.substr(0, found.length));
  }
  return result;
}

std::string Pseudonyms::scrub_values(std::string_view text) const {
  return scrub(text, false);
}

std::string Pseudonyms::scrub_prose(std::string_view text) const {
  return scrub(text, true);
}

} // namespace gpuvet
