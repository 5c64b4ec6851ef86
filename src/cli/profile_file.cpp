#include "cli/profile_file.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "cli/console.hpp"
#include "gates/profile/profile.hpp"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include <sys/stat.h>

namespace gpuvet::cli {
namespace {

Result<EarlierProfile> load_earlier_profile(const std::string& path) {
  auto text = TRY(read_document_file(path, limits::k_yaml_size));
  auto profile = TRY(load_profile(path));
  auto file = TRY(Yaml::parse(path, text));
  return EarlierProfile{std::move(profile), std::move(file), std::move(text)};
}

bool is_taken(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

Result<> move_to_free_number(const std::string& path) {
  int number = 1;
  while (is_taken(fmt::format("{}.{}", path, number))) {
    ++number;
  }
  if (std::rename(path.c_str(), fmt::format("{}.{}", path, number).c_str()) != 0) {
    return failure(Error::Kind::failed, "{}: {}", path, std::strerror(errno));
  }
  return {};
}

} // namespace

std::optional<EarlierProfile> read_earlier_profile(const std::string& path) {
  struct stat status{};
  if (path == "-" || ::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
    return std::nullopt;
  }
  auto earlier = load_earlier_profile(path);
  if (!earlier) {
    tell(fmt::format("nothing is carried over, because the earlier file is no valid profile: {}",
                     earlier.error().message));
    return std::nullopt;
  }
  return std::move(*earlier);
}

Result<> save_profile(const std::string& path, const std::string& text) {
  const auto earlier = is_regular_file(path) ? TRY(read_file(path, limits::k_input_size)) : std::string();
  if (!earlier.empty() && earlier != text) {
    const auto previous = path + ".previous";
    if (is_taken(previous)) {
      TRY(move_to_free_number(previous));
    }
    TRY(write_output(previous, earlier, path));
    tell(fmt::format("the earlier profile is kept as {}", previous));
  }
  return write_output(path, text);
}

void tell_profile_changes(const EarlierProfile& earlier, const ProfileSections& kept,
                          const std::string& text) {
  if (!kept.empty()) {
    tell("carried over: " + join(list_of(kept, [](const auto& section) { return section.first; }), ", "));
  }
  const auto now = Yaml::parse("the new profile", text);
  if (!now) {
    return;
  }
  if (const auto keys = replaced_keys(earlier.file, *now); !keys.empty()) {
    tell(fmt::format("replaced by this capture, with any edits in them: {}", join(keys, ", ")));
  }
  if (!earlier.profile.floors.empty() && now->find("floors") == nullptr) {
    tell("the earlier floors were for other GPUs or routes; capture with --active to measure new ones");
  }
}

} // namespace gpuvet::cli
