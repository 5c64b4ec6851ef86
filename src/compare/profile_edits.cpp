#include "compare/profile_edits.hpp"

#include "base/text.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// On one line, and the same however the file spells it.
std::string flow_yaml(const Yaml* value) {
  if (value == nullptr || value->is_null()) {
    return "null";
  }
  if (value->is_scalar()) {
    const std::string text = *value->text();
    std::string escaped;
    for (const char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      escaped += byte < ' ' || c == '"' || c == '\\' ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
    }
    return fmt::format("\"{}\"", escaped);
  }
  if (value->is_list()) {
    return fmt::format("[{}]", join(list_of(*value->items(), flow_yaml), ", "));
  }
  const auto pair = [](const Yaml* entry) {
    return fmt::format("{}: {}", yaml_string(entry->key()), flow_yaml(entry));
  };
  return fmt::format("{{{}}}", join(list_of(*value->entries(), pair), ", "));
}

// From the comment above a top-level key to the comment above the next.
std::string section_lines(std::string_view text, const std::string& key) {
  const auto lines = split_lines(text);
  const auto with_comment = [&](auto line) {
    while (line != lines.begin() && line != lines.end() && std::prev(line)->starts_with('#')) {
      --line;
    }
    return line;
  };
  const auto opening = key + ':';
  const auto start = std::ranges::find_if(lines, [&](auto line) { return line.starts_with(opening); });
  if (start == lines.end()) {
    return "";
  }
  const auto next = std::find_if(std::next(start), lines.end(), [](std::string_view line) {
    return line.starts_with("---") || (!line.empty() && !contains(" \t#-", line.substr(0, 1)));
  });
  std::vector<std::string> section(with_comment(start), with_comment(next));
  while (trim(section.back()).empty()) {
    section.pop_back();
  }
  return join(section, "\n") + '\n';
}

// Its own lines, unless they mean something else by themselves, as with an alias or in JSON.
std::string section_text(const EarlierProfile& earlier, const std::string& key) {
  const auto meaning = flow_yaml(earlier.file.find(key));
  const auto lines = section_lines(earlier.text, key);
  const auto alone = Yaml::parse(key, lines);
  return alone && flow_yaml(alone->find(key)) == meaning ? lines : fmt::format("{}: {}\n", key, meaning);
}

std::vector<Placement> gpu_placements_of(const Profile& profile) {
  std::vector<Placement> gpus;
  for (const ProfileDevice& device : profile.devices.value_or(std::vector<ProfileDevice>{})) {
    if (device.placement.role == pci::Role::gpu) {
      gpus.push_back(device.placement);
    }
  }
  return gpus;
}

// Rates depend on the routes too. What the earlier profile leaves out stands for anything.
bool has_same_gpus(const Profile& earlier, const Profile& captured) {
  const auto gpus = gpu_placements_of(earlier);
  return gpus.empty() ||
         std::ranges::equal(gpus, gpu_placements_of(captured), [](const Placement& was, const Placement& is) {
           return (!was.id || was.id == is.id) && (was.position.empty() || was.position == is.position);
         });
}

std::string text_under(const std::map<std::string, std::string>& values, const std::string& key) {
  return values.contains(key) ? values.at(key) : "";
}

} // namespace

// What differs from the value that a capture would have given it was chosen.
void keep_choices(const EarlierProfile& earlier, Profile& captured) {
  const Profile& old = earlier.profile;
  const bool names_another_node =
      old.pinned && text_under(old.host, "serial") != text_under(captured.host, "serial");
  if (earlier.file.find("name") != nullptr && old.name != text_under(old.host, "model") &&
      !names_another_node) {
    captured.name = old.name;
  }
  if (!old.revision.empty() && old.revision != text_under(old.host, "board_revision")) {
    captured.revision = old.revision;
  }
  // Once it is due, this capture is the review.
  if (old.review_by && *old.review_by > today()) {
    captured.review_by = old.review_by;
  }
  captured.owners = old.owners;
  captured.nccl = old.nccl;
  for (const auto& [key, least] : old.min_versions) {
    if (key == "kernel" || least != text_under(old.versions, key)) {
      captured.min_versions[key] = least;
    }
  }
}

ProfileSections kept_sections(const EarlierProfile& earlier, const Profile& captured) {
  ProfileSections kept;
  const bool needs_floors = captured.floors.empty() && has_same_gpus(earlier.profile, captured);
  for (const std::string key : {"application", "floors", "severities", "waivers"}) {
    if (earlier.file.find(key) != nullptr && (key != "floors" || needs_floors)) {
      kept[key] = section_text(earlier, key);
    }
  }
  return kept;
}

std::vector<std::string> replaced_keys(const Yaml& earlier, const Yaml& now) {
  std::vector<std::string> keys;
  const auto entries = earlier.entries();
  for (const Yaml* entry : *entries) {
    if (!entry->is_null() && flow_yaml(entry) != flow_yaml(now.find(entry->key()))) {
      keys.push_back(entry->key());
    }
  }
  return keys;
}

} // namespace gpuvet
