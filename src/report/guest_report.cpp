#include "report/guest_report.hpp"

#include "report/guest_snippets.hpp"
#include "report/json/common.hpp"
#include "report/names.hpp"
#include "report/topology_report.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using platform::Condition;

Cell condition_cell(Condition::State state) {
  constexpr std::array inks{Ink::green, Ink::yellow, Ink::magenta, Ink::red};
  return {to_string(state), inks.at(static_cast<std::size_t>(state))};
}

// A condition as a line of its own, with its state in front.
void put_condition(Page& page, const Condition& condition, std::size_t margin) {
  auto text = fmt::format("{}. {}", condition.observed, condition.advice);
  text.front() = static_cast<char>(std::toupper(text.front()));
  const Cell state = condition_cell(condition.state);
  page.paragraph(trim(text), {std::string(margin, ' ') + state.text, state.ink}, margin + 9);
}

// A card is judged by its first function, which is its GPU where it has one.
const pci::Function& main_function(const pci::Functions& card) {
  return *card.front();
}

std::string labels_of(const Node& node, const pci::Functions& functions) {
  return join_some(
      list_of(functions, [&](const pci::Function* function) { return node.short_name(*function); }));
}

// A group is no obstacle where this guest gets all that holds it, and the host can spare that.
std::vector<Condition> conditions_in_guest(const Node& node, const Relatives& relatives, const Guest& guest,
                                           const pci::Function& device) {
  auto conditions = platform::guest_conditions(node, relatives, device);
  const auto given = guest.functions();
  if (std::ranges::all_of(platform::group_blockers(node, relatives, device),
                          [&](const pci::Function* member) {
                            return std::ranges::count(given, member) != 0 &&
                                   !node.users.system_uses.contains(member->address);
                          })) {
    std::erase_if(conditions, [](const Condition& condition) {
      return condition.kind == Condition::Kind::group && condition.state == Condition::State::blocked;
    });
  }
  conditions.push_back(platform::aperture_condition(node, guest.mmio_size));
  return conditions;
}

// One note for each cause, however many devices it strikes.
std::vector<std::string> condition_notes(const Node& node, const Guests& guests) {
  std::map<std::pair<Condition::Kind, std::string>, std::pair<Condition, pci::Functions>> causes;
  const Relatives relatives(node);
  const auto add = [&](const Condition& condition, const pci::Function& device) {
    if (condition.state != Condition::State::met) {
      auto& cause =
          causes.try_emplace({condition.kind, condition.observed}, condition, pci::Functions{}).first->second;
      if (cause.second.empty() || cause.second.back() != &device) {
        cause.second.push_back(&device);
      }
    }
  };
  for (const Guest& guest : guests.list) {
    for (const auto& card : guest.cards) {
      for (const Condition& condition : conditions_in_guest(node, relatives, guest, main_function(card))) {
        add(condition, main_function(card));
      }
    }
  }
  return list_of(causes, [&](const auto& entry) {
    const auto& [condition, devices] = entry.second;
    return fmt::format(
        "{}{}: {}. {}", condition.state == Condition::State::blocked ? "No guest can have " : "For ",
        labels_of(node, devices) + (condition.state == Condition::State::blocked ? " yet" : ""),
        condition.observed, condition.advice);
  });
}

std::vector<std::string> occupancy_notes(const Node& node, const Guests& guests) {
  std::vector<std::string> notes;
  for (const Guest& guest : guests.list) {
    for (const auto& card : guest.cards) {
      const pci::Function& device = main_function(card);
      if (const auto use = taken_by(node, device); use && !use->empty()) {
        notes.push_back(fmt::format("{} {}.", node.label(device), *use));
      } else if (!use && device.physical_function) {
        add_unless_listed(notes, fmt::format("It is not known which VFs are free: {}.", use.error().message));
      }
      if (const auto types = available_vgpus(node, device); !types.empty()) {
        add_unless_listed(notes, fmt::format("The vGPU types on offer are {}.", join_some(types, 64)));
      }
    }
  }
  for (const auto& reason : guests.left_out) {
    notes.push_back(fmt::format("Left out: {}.", reason));
  }
  return notes;
}

// What keeps a group from a guest, apart from what holds for the whole machine.
std::vector<Condition> group_obstacles(const Node& node, const Relatives& relatives,
                                       const pci::Functions& members) {
  std::vector<Condition> obstacles;
  for (const pci::Function* member : members) {
    if (!is_endpoint(*member) || &main_function(card_of(node, *member)) != member) {
      continue;
    }
    for (Condition& condition : platform::guest_conditions(node, relatives, *member)) {
      const bool is_plain =
          condition.state == Condition::State::met || condition.state == Condition::State::unknown ||
          (condition.kind == Condition::Kind::driver && condition.state == Condition::State::caution);
      if (!is_plain && condition.kind != Condition::Kind::interrupts) {
        condition.observed = fmt::format("{}: {}", node.short_name(*member), condition.observed);
        obstacles.push_back(std::move(condition));
      }
    }
  }
  return obstacles;
}

bool is_shown_in_groups(const Node& node, const pci::Function& function) {
  return (function.role != pci::Role::other && function.role != pci::Role::bridge) ||
         function.passed_through() || node.passthrough.reserves(function.address);
}

void put_group(Page& page, const Node& node, const Relatives& relatives, int number) {
  const pci::Functions& members = relatives.groups.at(number);
  page.title(fmt::format("Group {}", number));
  std::vector<Row> rows;
  rows.reserve(members.size());
  for (const pci::Function* member : members) {
    const auto use = taken_by(node, *member);
    const bool is_free_vf = use && use->empty() && member->physical_function;
    rows.push_back({member->address.str(), kind_cell(node, *member),
                    is_endpoint(*member) ? state_cell(*member) : Cell(),
                    member->is_bridge() ? "" : model_name(*member),
                    is_free_vf ? Cell("free", Ink::green) : Cell(use.value_or(""))});
  }
  page.table(rows, 2);
  for (const Condition& obstacle : group_obstacles(node, relatives, members)) {
    const Cell state = condition_cell(obstacle.state);
    page.paragraph(obstacle.observed + '.', {"  " + state.text, state.ink}, 11);
  }
}

void put_host_conditions(Page& page, const Node& node, const Relatives& relatives) {
  const auto& functions = node.tree.functions;
  auto sample =
      std::ranges::find_if(functions, [](const auto& entry) { return entry.second.iommu_group.has_value(); });
  if (sample == functions.end()) {
    sample = node.gpus().empty() ? functions.begin() : functions.find(node.gpus().front()->address);
  }
  page.blank_line();
  if (sample == functions.end()) {
    page.paragraph("The input shows no PCI device.");
    return;
  }
  for (const Condition& condition : platform::guest_conditions(node, relatives, sample->second)) {
    if (condition.kind == Condition::Kind::iommu || condition.kind == Condition::Kind::interrupts) {
      put_condition(page, condition, 0);
    }
  }
}

} // namespace

std::vector<std::string> guest_notes(const Node& node, const Guests& guests) {
  auto notes = condition_notes(node, guests);
  std::ranges::move(occupancy_notes(node, guests), std::back_inserter(notes));
  return notes;
}

Condition::State worst_guest_condition(const Node& node, const Guests& guests) {
  const Relatives relatives(node);
  auto worst = Condition::State::met;
  for (const Guest& guest : guests.list) {
    for (const auto& card : guest.cards) {
      worst = std::max(worst,
                       platform::worst_of(conditions_in_guest(node, relatives, guest, main_function(card))));
    }
  }
  return worst;
}

void put_guest_conditions(Page& page, const Node& node, const Guests& guests) {
  const bool is_one_card = guests.list.size() == 1 && guests.list.front().cards.size() == 1;
  const auto notes = is_one_card ? occupancy_notes(node, guests) : guest_notes(node, guests);
  if (is_one_card) {
    const pci::Function& device = main_function(guests.list.front().cards.front());
    const auto conditions = platform::guest_conditions(node, Relatives(node), device);
    constexpr std::array answers{"Yes.", "Yes, with care.", "It is not known.", "Not yet."};
    page.title(fmt::format("Can {} go to a guest? {}", node.label(device),
                           answers.at(static_cast<std::size_t>(platform::worst_of(conditions)))));
    for (const Condition& condition : conditions) {
      put_condition(page, condition, 2);
    }
  } else if (!notes.empty()) {
    page.title("For any guest");
  }
  for (const auto& note : notes) {
    page.paragraph(note, {"  Note:", Ink::dim}, is_one_card ? 11 : 8);
  }
}

Json guest_conditions_json(const Node& node, const Relatives& relatives, const pci::Function& device) {
  const auto conditions = platform::guest_conditions(node, relatives, device);
  const auto use = taken_by(node, device);
  return {{"bdf", device.address},
          {"state", to_string(platform::worst_of(conditions))},
          {"free", use ? Json(use->empty()) : Json()},
          {"guests", list_of(node.passthrough.assignments_of(device.address), &Assignment::guest)},
          {"vgpu_types", list_of(node.passthrough.of(device.address).vgpu_types,
                                 [](const VgpuType& type) {
                                   return Json{
                                       {"id", type.id}, {"name", type.name}, {"available", type.available}};
                                 })},
          {"conditions", list_of(conditions, [](const Condition& condition) {
             return Json{{"id", to_string(condition.kind)},
                         {"state", to_string(condition.state)},
                         {"observed", condition.observed},
                         {"advice", or_null(condition.advice)}};
           })}};
}

std::string groups_text(const Node& node, Style style) {
  Page page(style);
  put_heading(page, node);
  const Relatives relatives(node);
  put_host_conditions(page, node, relatives);
  const auto& groups = relatives.groups;
  std::size_t hidden = 0;
  for (const auto& [number, members] : groups) {
    if (style.verbose || std::ranges::any_of(members, [&](const pci::Function* member) {
          return is_shown_in_groups(node, *member);
        })) {
      put_group(page, node, relatives, number);
    } else {
      ++hidden;
    }
  }
  page.blank_line();
  if (const auto& unread = node.passthrough.unread_guests) {
    page.paragraph(fmt::format("It is not known what the guests are assigned: {}.", unread->message));
  }
  page.paragraph(
      groups.empty()
          ? "No IOMMU group was seen."
          : fmt::format("A group goes to a guest whole, apart from its bridges. `gpuvet handout DEVICE` "
                        "says what to do for one device.{}",
                        hidden == 0 ? "" : fmt::format(" -v adds {}.", count_of(hidden, "other group"))),
      {}, 0, Ink::dim);
  return page.str();
}

Json groups_json(const Node& node) {
  Json groups = Json::array();
  const Relatives relatives(node);
  for (const auto& [number, members] : relatives.groups) {
    Json endpoints = Json::array();
    for (const pci::Function* member : members) {
      if (is_endpoint(*member)) {
        endpoints.push_back(guest_conditions_json(node, relatives, *member));
      }
    }
    groups.push_back(
        {{"group", number}, {"members", addresses_json(members)}, {"endpoints", std::move(endpoints)}});
  }
  return groups;
}

} // namespace gpuvet
