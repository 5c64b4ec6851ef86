#include "change/kinds/boot.hpp"
#include "evidence/boot_words.hpp"

#include <algorithm>
#include <ranges>

namespace gpuvet::change {
namespace {

using BootSetting = BootLine::Setting;

constexpr std::string_view k_direct_ports = "pci=disable_acs_redir=";

// One that ends in = takes a value.
constexpr std::pair<std::string_view, BootSetting> k_boot_options[] = {
    {"iommu=pt", BootSetting::domain},
    {"iommu=nopt", BootSetting::domain},
    {"iommu.passthrough=", BootSetting::domain},
    {"iommu.strict=", BootSetting::strictness},
    {"intel_iommu=on", BootSetting::intel_iommu},
    {"intel_iommu=off", BootSetting::intel_iommu},
    {k_direct_ports, BootSetting::direct_ports},
    {"pci=config_acs=", BootSetting::acs_bits}};

BootSetting setting_of(std::string_view option) {
  const auto* found = std::ranges::find_if(k_boot_options, [&](const auto& row) {
    return row.first.ends_with('=') ? option.starts_with(row.first) : option == row.first;
  });
  return found == std::end(k_boot_options) ? BootSetting::none : found->second;
}

// "pci=a,b" has "pci=a" and "pci=b".
std::vector<std::string> options_in(std::string_view word) {
  const auto name = replace_all(before(word, "="), "-", "_");
  return list_of(split(after(word, "=").value_or(""), ','),
                 [&](std::string_view value) { return fmt::format("{}={}", name, value); });
}

std::string word_of(const std::vector<std::string>& options) {
  std::string word = options.front();
  for (const auto& option : options | std::views::drop(1)) {
    word.append(",").append(*after(option, "="));
  }
  return word;
}

// The last word that has the setting, or the end.
auto last_word_with(auto& words, BootSetting setting) {
  const auto found = std::find_if(words.rbegin(), words.rend(), [&](const std::string& word) {
    return std::ranges::count(options_in(word), setting, setting_of) != 0;
  });
  return found == words.rend() ? words.end() : std::prev(found.base());
}

} // namespace

BootLine::BootLine(const Node& node) {
  const BootSettings& boot = node.settings.boot;
  m_earlier = boot.words ? boot.earlier_words : merged_words_in(node.host.command_line.value_or(""));
  m_words = boot.words.value_or(m_words);
}

std::string BootLine::option(Setting setting) const {
  std::string last;
  for (const auto* words : {&m_earlier, &m_words}) {
    for (const auto& word : *words) {
      for (const auto& option : options_in(word)) {
        last = setting_of(option) == setting ? option : last;
      }
    }
  }
  return last;
}

bool BootLine::has_option(std::string_view option) const {
  const auto has = [&](const std::string& word) { return std::ranges::count(options_in(word), option) != 0; };
  return std::ranges::any_of(m_earlier, has) || std::ranges::any_of(m_words, has);
}

std::vector<std::string> BootLine::direct_ports() const {
  const auto list = option(Setting::direct_ports);
  auto ports = split(after(list, k_direct_ports).value_or(""), ';');
  std::erase(ports, "");
  return {ports.begin(), ports.end()};
}

std::string BootLine::set(const std::string& option) {
  const Setting setting = setting_of(option);
  const auto word = last_word_with(m_words, setting);
  if (this->option(setting) == option) {
    return word != m_words.end() ? *word : *last_word_with(m_earlier, setting);
  }
  if (word != m_words.end()) {
    auto options = options_in(*word);
    if (options.size() == 1 || before(options.front(), "=") == before(option, "=")) {
      *std::ranges::find(std::views::reverse(options), setting, setting_of) = option;
      return *word = word_of(options);
    }
  }
  return m_words.emplace_back(option);
}

std::string BootLine::set_direct_ports(const std::vector<std::string>& ports) {
  // Only an empty list can end one that gpuvet cannot edit.
  if (!ports.empty() || last_word_with(m_earlier, Setting::direct_ports) != m_earlier.end()) {
    return set(fmt::format("{}{}", k_direct_ports, join(ports, ";")));
  }
  for (std::string& word : m_words) {
    auto options = options_in(word);
    if (std::erase_if(options, [](const auto& option) { return option.starts_with(k_direct_ports); }) != 0) {
      word = options.empty() ? "" : word_of(options);
    }
  }
  std::erase(m_words, "");
  return "";
}

} // namespace gpuvet::change
