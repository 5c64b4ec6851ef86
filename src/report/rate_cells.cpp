#include "report/rate_cells.hpp"

#include "base/text.hpp"

namespace gpuvet {
namespace {

Cell with_share_moved(const Rate& before, const Rate& after, std::vector<std::string> words, Ink ink) {
  if (const auto share = share_moved(before, after)) {
    words.insert(words.begin(), replace_all(fmt::format("{:+.0f}%", 100 * *share), "-0%", "+0%"));
  }
  return words.empty() ? Cell("-", Ink::dim) : Cell(join(words, ", "), ink);
}

} // namespace

Cell rate_cell(const Rate& rate, const probe::Metric* metric) {
  if (!rate.spread) {
    return rate.state == Rate::State::failed     ? Cell("failed", Ink::red)
           : rate.state == Rate::State::unsteady ? Cell("mixed", Ink::yellow)
                                                 : Cell("not measured", Ink::dim);
  }
  const auto show = [&](double value) {
    return metric != nullptr ? metric->format(value) : format_rate(value);
  };
  const auto low = show(rate.spread->low);
  const auto high = show(rate.spread->high);
  return fmt::format("{}{}{}", show(rate.spread->median),
                     low == high ? "" : fmt::format(" ({} to {})", before(low, " "), before(high, " ")),
                     rate.state == Rate::State::staged ? " without P2P" : "");
}

Cell movement_cell(const Rate& before, const Rate& after, Movement way) {
  constexpr std::array inks{Ink::dim, Ink::plain, Ink::green, Ink::red};
  std::vector<std::string> words{std::string(to_string(way))};
  words.resize(way == Movement::unknown ? 0 : 1);
  return with_share_moved(before, after, words, inks.at(static_cast<std::size_t>(way)));
}

Cell movement_cell(const RouteGroup& group) {
  std::vector<std::string> words;
  for (const auto& [count, way] : {std::pair{group.better, Movement::better},
                                   {group.worse, Movement::worse},
                                   {group.noise, Movement::noise}}) {
    if (count != 0) {
      words.push_back(count == group.pairs.size() ? std::string(to_string(way))
                                                  : fmt::format("{} {}", count, to_string(way)));
    }
  }
  return with_share_moved(group.before, group.after, words,
                          group.worse != 0    ? Ink::red
                          : group.better != 0 ? Ink::green
                                              : Ink::plain);
}

Json rate_json(const Rate& rate) {
  const auto part = [&](double active::Spread::* member) {
    return rate.spread ? Json((*rate.spread).*member) : Json();
  };
  return {{"state", to_string(rate.state)},
          {"median", part(&active::Spread::median)},
          {"low", part(&active::Spread::low)},
          {"high", part(&active::Spread::high)}};
}

Json route_group_json(const RouteGroup& group) {
  return {{"route", group.route},
          {"pairs", group.pairs},
          {"before", rate_json(group.before)},
          {"after", rate_json(group.after)},
          {"better", group.better},
          {"worse", group.worse},
          {"noise", group.noise}};
}

} // namespace gpuvet
