#include "change/record/dossier.hpp"

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/sha256.hpp"
#include "gates/check.hpp"
#include "input/load.hpp"

namespace gpuvet::change {
namespace {

// The journal may have been moved, so a bundle is looked for beside its record.
Exhibit open_exhibit(const Journal& journal, int id, Inspection inspection) {
  Exhibit exhibit{.inspection = std::move(inspection)};
  const auto ending = after(base_name(exhibit.inspection.bundle), "-");
  if (!ending) {
    return exhibit;
  }
  exhibit.path = journal.path_of(id, fmt::format("-{}", *ending));
  auto bytes = read_file(exhibit.path, limits::k_input_size);
  exhibit.sha256 = bytes ? sha256(*bytes) : "";
  auto node = bytes ? load_bytes("it", std::move(*bytes)) : Failure(bytes.error());
  if (node) {
    exhibit.node = std::make_shared<Node>(std::move(*node));
  } else {
    exhibit.trouble = bytes.is(Error::Kind::absent) ? "it is gone" : node.error().message;
  }
  return exhibit;
}

// An earlier release journalled only its last gates, and did not keep the measurements.
std::vector<Exhibit> reconstruct_exhibits(const Journal& journal, const Record& record) {
  constexpr std::pair<std::string_view, Moment> endings[] = {{"-before.tar.gz", Moment::before},
                                                             {"-after.tar.gz", Moment::after},
                                                             {"-rolled-back.tar.gz", Moment::reverted}};
  std::vector<Exhibit> exhibits;
  for (const auto& [ending, moment] : endings) {
    const auto path = std::ranges::find_if(
        record.evidence, [&, suffix = ending](const std::string& it) { return it.ends_with(suffix); });
    // That bundle was taken at once, and shows nothing of a step that waited for a reset or reboot.
    const bool waited = std::ranges::any_of(moment == Moment::reverted ? record.undo : record.steps,
                                            [](const Step& step) { return step.effect != Effect::live; });
    if (path == record.evidence.end() || (waited && moment != Moment::before)) {
      continue;
    }
    Exhibit& exhibit = exhibits.emplace_back(
        open_exhibit(journal, record.id, {.moment = moment, .bundle = std::string(base_name(*path))}));
    if (exhibit.node) {
      exhibit.inspection.take_from(*exhibit.node, check_node(*exhibit.node));
      exhibit.inspection.remarks.emplace_back("The findings come from judging the bundle now.");
    }
  }
  const auto gates = read_fields([&] { return gates_from(record.gates); });
  const bool was_reverted = std::ranges::any_of(
      record.evidence, [&](const std::string& path) { return path.ends_with(endings[2].first); });
  const bool is_waiting =
      record.standing == Standing::pending || record.standing == Standing::rollback_pending;
  if (gates && !gates->empty() && !is_waiting && record.inspections.empty()) {
    const Moment last = was_reverted ? Moment::reverted : Moment::after;
    if (exhibits.empty() || exhibits.back().inspection.moment != last) {
      exhibits.push_back({.inspection = {.moment = last, .boot_id = record.boot_id}});
    }
    exhibits.back().inspection.gates = *gates;
  }
  return exhibits;
}

} // namespace

std::string_view to_string(PairRole role) {
  constexpr std::array names{"affected", "control", "touched"};
  return names.at(static_cast<std::size_t>(role));
}

const Exhibit* Dossier::at(Moment moment) const {
  const Exhibit* latest = nullptr;
  for (const Exhibit& exhibit : exhibits) {
    latest = exhibit.inspection.moment == moment ? &exhibit : latest;
  }
  return latest;
}

const Inspection* Dossier::judged(Moment moment, Gate gate) const {
  const Inspection* latest = nullptr;
  for (const Exhibit& exhibit : exhibits) {
    const Inspection& it = exhibit.inspection;
    if (it.moment == moment && it.gates.contains(gate) && it.gates.at(gate) != Status::skipped) {
      latest = &it;
    }
  }
  return latest;
}

bool Dossier::is_simulated() const {
  return std::ranges::any_of(exhibits, [](const Exhibit& it) { return it.inspection.simulated; });
}

Dossier compile_dossier(const Journal& journal, Record record) {
  Dossier dossier;
  // An earlier release may have made a change that this one has confirmed or rolled back.
  if (record.inspections.empty() || record.inspections.front().moment != Moment::before) {
    dossier.exhibits = reconstruct_exhibits(journal, record);
    std::erase_if(dossier.exhibits, [&](const Exhibit& exhibit) {
      return std::ranges::count(record.inspections, exhibit.inspection.moment, &Inspection::moment) != 0;
    });
  }
  for (const Inspection& inspection : record.inspections) {
    dossier.exhibits.push_back(open_exhibit(journal, record.id, inspection));
  }
  dossier.record = std::move(record);
  dossier.effects = find_effects(dossier);
  dossier.conclusion = draw_conclusion(dossier);
  return dossier;
}

} // namespace gpuvet::change
