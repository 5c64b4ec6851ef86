#include "base/units.hpp"
#include "mig/solver.hpp"
#include "report/json/common.hpp"
#include "report/mig_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace gpuvet {
namespace {

template <typename T>
std::string or_unknown(const std::optional<T>& value) {
  return value ? std::to_string(*value) : "?";
}

std::string size_or_unknown(const std::optional<std::uint64_t>& bytes) {
  return bytes ? format_size(*bytes) : "?";
}

void offer_heading(Page& page, const MigOffer& offer) {
  constexpr std::array k_sources{
      "from the driver", "from the built-in table",
      "from the built-in table; its placements are assumed from other seven-slice boards"};
  page.blank_line();
  page.paragraph(fmt::format("{}, {}{}", offer.title, k_sources.at(static_cast<std::size_t>(offer.source)),
                             offer.simulated ? " (simulated)" : ""),
                 {}, 0, Ink::bold);
}

Json offer_json(const MigOffer& offer) {
  return {{"name", offer.title},
          {"gpus", offer.gpus},
          {"source", offer.source == MigOffer::Source::driver ? "driver" : "built-in"},
          {"placements_assumed", offer.source == MigOffer::Source::table_with_assumed_placements},
          {"units", nonzero_or_null(mig::grid_units(offer.profiles))},
          {"slices", mig::total_slices(offer.profiles)}};
}

Row profile_row(const mig::Profile& profile) {
  const auto& engines = profile.engines;
  return {profile.name,
          or_unknown(profile.id),
          fmt::format("{}/{}", or_unknown(profile.remaining), profile.limit),
          size_or_unknown(profile.memory),
          or_unknown(profile.sms),
          engines ? fmt::format("{} {} {} {} {}", engines->copy, engines->decoders, engines->encoders,
                                engines->jpeg, engines->ofa)
                  : "?",
          profile.starts.empty() ? "?" : std::to_string(profile.size),
          fmt::format("{}", fmt::join(profile.starts, ",")),
          fmt::format("{}{}", profile.p2p == true ? "P2P " : "", profile.graphics == true ? "graphics" : "")};
}

Json profile_json(const mig::Profile& profile) {
  Json engines;
  if (const auto& counts = profile.engines) {
    engines = {{"copy", counts->copy},
               {"decoders", counts->decoders},
               {"encoders", counts->encoders},
               {"jpeg", counts->jpeg},
               {"ofa", counts->ofa}};
  }
  return {{"name", profile.name},
          {"id", or_null(profile.id)},
          {"slices", profile.slices},
          {"limit", profile.limit},
          {"remaining", or_null(profile.remaining)},
          {"memory", or_null(profile.memory)},
          {"sms", or_null(profile.sms)},
          {"engines", engines},
          {"size", nonzero_or_null(profile.size)},
          {"starts", profile.starts.empty() ? Json() : Json(profile.starts)},
          {"p2p", or_null(profile.p2p)},
          {"graphics", or_null(profile.graphics)}};
}

// What a layout leaves of the whole GPU.
struct Leftover {
  int slices = 0;
  int units = 0;
  std::optional<std::uint64_t> memory;
  std::vector<std::pair<std::string, int>> room;
};

Leftover leftover_of(const mig::Profiles& profiles, const mig::Layout& layout) {
  Leftover left{mig::total_slices(profiles), mig::grid_units(profiles),
                std::ranges::max(profiles, {}, &mig::Profile::memory).memory};
  for (const mig::Instance& instance : layout) {
    const auto& profile = *std::ranges::find(profiles, instance.profile, &mig::Profile::name);
    left.slices -= profile.slices;
    left.units -= profile.size;
    left.memory = left.memory && profile.memory
                      ? std::optional(*left.memory - std::min(*left.memory, *profile.memory))
                      : std::nullopt;
  }
  for (const mig::Profile& profile : profiles) {
    if (const int count = mig::still_fit(profiles, layout, profile); count > 0) {
      left.room.emplace_back(profile.name, count);
    }
  }
  return left;
}

} // namespace

std::string mig_profiles_text(const std::vector<MigOffer>& offers, Style style) {
  Page page(style);
  for (const MigOffer& offer : offers) {
    offer_heading(page, offer);
    std::vector<Row> rows{header_row(
        {"Profile", "Id", "Free/most", "Memory", "SMs", "CE DEC ENC JPEG OFA", "Units", "Starts"})};
    std::ranges::transform(offer.profiles, std::back_inserter(rows), profile_row);
    page.table(rows, 2);
  }
  return page.str();
}

std::string mig_profiles_json(const std::vector<MigOffer>& offers) {
  Json boards = Json::array();
  for (const MigOffer& offer : offers) {
    Json board = offer_json(offer);
    board["profiles"] = list_of(offer.profiles, profile_json);
    boards.push_back(std::move(board));
  }
  return to_text({{"schema", "gpuvet.mig-profiles/1"},
                  {"simulated", std::ranges::any_of(offers, &MigOffer::simulated)},
                  {"boards", boards}});
}

std::string mig_fit_text(const MigOffer& offer, const Result<mig::Layout>& layout, Style style) {
  Page page(style);
  offer_heading(page, offer);
  if (!layout) {
    page.paragraph(layout.error().message + ".", {"Does not fit:", Ink::red}, 14);
    return page.str();
  }
  draw_slice_map(page, offer.profiles, *layout);
  const auto placed = list_of(*layout, [](const mig::Instance& instance) { return describe(instance); });
  const Leftover left = leftover_of(offer.profiles, *layout);
  std::vector<std::string> room;
  room.reserve(left.room.size());
  for (const auto& [name, count] : left.room) {
    room.push_back(fmt::format("{} x {}", count, name));
  }
  constexpr std::size_t k_indent = 10;
  page.paragraph(join(placed, ", "), {"Fits:", Ink::green}, k_indent);
  page.paragraph(
      fmt::format("{} of {} compute slices, {} of {} memory units{}", left.slices,
                  mig::total_slices(offer.profiles), left.units, mig::grid_units(offer.profiles),
                  left.units > 0 && left.memory ? fmt::format(" ({})", format_size(*left.memory)) : ""),
      "Unused:", k_indent);
  page.paragraph(room.empty() ? "nothing more" : join(room, " or "), "Room for:", k_indent);
  return page.str();
}

std::string mig_fit_json(const MigOffer& offer, const Result<mig::Layout>& layout) {
  Json document{{"schema", "gpuvet.mig-fit/1"},
                {"simulated", offer.simulated},
                {"board", offer_json(offer)},
                {"fits", layout.has_value()},
                {"reason", layout ? Json() : Json(layout.error().message)},
                {"instances", Json::array()},
                {"unused", nullptr},
                {"room", Json::object()}};
  if (!layout) {
    return to_text(document);
  }
  for (const mig::Instance& instance : *layout) {
    document["instances"].push_back({{"profile", instance.profile},
                                     {"start", instance.start},
                                     {"size", mig::units_of(offer.profiles, instance)},
                                     {"compute", list_of(instance.compute, &mig::Compute::slices)}});
  }
  const Leftover left = leftover_of(offer.profiles, *layout);
  document["unused"] = {{"slices", left.slices},
                        {"units", left.units},
                        {"memory", left.units == 0 ? Json(0) : or_null(left.memory)}};
  for (const auto& [name, count] : left.room) {
    document["room"][name] = count;
  }
  return to_text(document);
}

} // namespace gpuvet
