#include "mig/names.hpp"

#include "base/scanner.hpp"
#include "base/units.hpp"

#include <algorithm>
#include <array>

namespace gpuvet::mig {
namespace {

std::string_view suffix_of(unsigned index) {
  switch (index) {
  case 7:
  case 8: return "+me";
  case 10:
  case 11:
  case 12: return "+gfx";
  case 13:
  case 14: return "-me";
  case 15:
  case 16: return "+me.all";
  default: return "";
  }
}

std::uint64_t divide_up(std::uint64_t dividend, std::uint64_t divisor) {
  return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

} // namespace

std::optional<Name> parse_name(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  Scanner scanner(lower);
  scanner.skip("mig ");
  Name name;
  if (Scanner ahead = scanner; ahead.decimal<std::uint8_t>() && ahead.skip("c.")) {
    name.compute_slices = scanner.decimal<std::uint8_t>();
    scanner = ahead;
  }
  name.instance = scanner.rest();
  name.slices = scanner.decimal<std::uint8_t>().value_or(0);
  if (name.slices == 0 || name.compute_slices == 0 || !scanner.skip("g.") || !scanner.decimal() ||
      !scanner.skip("gb")) {
    return std::nullopt;
  }
  const bool has_attribute = scanner.skip("+") || scanner.skip("-");
  const auto attribute = scanner.take_while(
      [](char c) { return (c >= 'a' && c <= 'z') || is_digit(c) || c == '.' || c == ','; });
  return scanner.done() && has_attribute != attribute.empty() ? std::optional(name) : std::nullopt;
}

std::string device_name(std::string_view instance, int compute_slices) {
  return Scanner(instance).decimal<int>() == compute_slices ? std::string(instance)
                                                            : fmt::format("{}c.{}", compute_slices, instance);
}

std::string derived_name(const Profile& profile, std::uint64_t gpu_memory) {
  const auto eighths = divide_up(profile.memory.value_or(0) * 8, std::max<std::uint64_t>(gpu_memory, 1));
  const auto gigabytes = (eighths * divide_up(gpu_memory, k_gib) + 4) / 8;
  return fmt::format("{}g.{}gb{}", profile.slices, gigabytes, suffix_of(profile.index));
}

Result<const Profile*> find_profile(const Profiles& profiles, std::string_view name) {
  if (const auto id = parse_decimal(name)) {
    std::vector<std::string> ids;
    for (const Profile& profile : profiles) {
      if (profile.id == id) {
        return &profile;
      }
      ids.push_back(profile.id ? fmt::format("{} ({})", *profile.id, profile.name) : profile.name);
    }
    return invalid("there is no profile with the id {}; the GPU offers {}", *id, join(ids, ", "));
  }
  const auto parsed = parse_name(name);
  for (const auto field : {&Profile::name, &Profile::alias}) {
    if (const auto found = parsed ? std::ranges::find(profiles, parsed->instance, field) : profiles.end();
        found != profiles.end()) {
      return &*found;
    }
  }
  const auto names = list_of(profiles, &Profile::name);
  const auto nearest = nearest_words(parsed ? parsed->instance : name, names);
  return invalid("there is no profile '{}'; {}the GPU offers {}", name,
                 nearest.empty() ? "" : fmt::format("did you mean {}? In all, ", join(nearest, " or ")),
                 join(names, ", "));
}

std::optional<int> compute_slices_of(std::uint64_t index) {
  constexpr std::array k_slices{1, 2, 3, 4, 7, 8, 6, 1, 7};
  return index < k_slices.size() ? std::optional(k_slices.at(index)) : std::nullopt;
}

} // namespace gpuvet::mig
