#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/guest_options.hpp"
#include "cli/source.hpp"
#include "mig/models.hpp"
#include "mig/solver.hpp"
#include "model/mig_layout.hpp"
#include "report/mig_report.hpp"
#include "report/mig_shown.hpp"

#include <algorithm>

namespace gpuvet::cli {
namespace {

// With no selector, every GPU that the driver can reach.
Result<MigGpus> chosen_mig_gpus(const Node& node, const std::vector<std::string>& selectors) {
  if (!node.mig.gpus) {
    return Failure(node.mig.gpus.error());
  }
  MigGpus gpus;
  for (const auto& selector : selectors) {
    for (const MigGpu* gpu : TRY(select_mig_gpus(node, selector))) {
      add_unless_listed(gpus, gpu);
    }
  }
  if (selectors.empty()) {
    std::ranges::transform(*node.mig.gpus, std::back_inserter(gpus), [](const MigGpu& gpu) { return &gpu; });
  }
  return gpus;
}

// A driver that does not answer is no mistake of the user's.
Result<Exit> undecided_unless_invalid(const Error& error) {
  if (error.kind == Error::Kind::invalid || error.kind == Error::Kind::not_collected) {
    return Failure(error);
  }
  tell(error.message);
  return Exit::undecided;
}

// Pasted text may give a GPU no address, so the driver's index selects it.
Result<Exit> list_shown_mig(const Node& node, const Arguments& arguments) {
  const auto& shown = node.fragments.mig;
  std::vector<int> gpus;
  for (const auto& selector : arguments.all("GPU")) {
    const auto index = parse_decimal(selector.substr(selector.starts_with("gpu") ? 3 : 0));
    if (!index || *index > 255 || !shown.contains(static_cast<int>(*index))) {
      return invalid("the text shows no MIG for '{}'; name a GPU by nvidia-smi's index", selector);
    }
    gpus.push_back(static_cast<int>(*index));
  }
  if (gpus.empty()) {
    std::ranges::transform(shown, std::back_inserter(gpus), [](const auto& entry) { return entry.first; });
  }
  TRY(print(arguments.format() == "json" ? shown_mig_json(node, gpus)
                                         : shown_mig_text(node, gpus, output_style(arguments))));
  return std::ranges::all_of(gpus, [&](int index) { return shows_mig_devices(shown.at(index)); })
             ? Exit::ok
             : Exit::undecided;
}

// The driver may go on listing a GPU that has fallen off the bus, or drop it without a word.
std::vector<std::string> unlistable_gpus(const Node& node, const MigGpus& shown, bool wants_all) {
  std::vector<std::string> reasons =
      wants_all ? list_of(node.mig.unreachable, &Error::message) : std::vector<std::string>{};
  for (const pci::Function* gpu : node.gpus()) {
    if (gpu->lost && (wants_all ? gpu->vendor == pci::k_vendor_nvidia
                                : std::ranges::count(shown, gpu->address, &MigGpu::address) != 0)) {
      reasons.push_back(fmt::format("{} has fallen off the bus; see `gpuvet check`", node.label(*gpu)));
    }
  }
  for (const LogEvent* event : node.events(LogEvent::Kind::fell_off_bus)) {
    if (wants_all && node.listed && event->device && node.tree.find(*event->device) == nullptr) {
      add_unless_listed(
          reasons, fmt::format("the GPU at {} has fallen off the bus; see `gpuvet check`", *event->device));
    }
  }
  return reasons;
}

Result<Exit> run_mig_list(const Arguments& arguments) {
  const Node node = TRY(load_node(arguments));
  if (!node.fragments.mig.empty()) {
    return list_shown_mig(node, arguments);
  }
  const auto gpus = chosen_mig_gpus(node, arguments.all("GPU"));
  if (!gpus) {
    return undecided_unless_invalid(gpus.error());
  }
  TRY(print(arguments.format() == "json" ? mig_list_json(node, *gpus)
                                         : mig_list_text(node, *gpus, output_style(arguments))));
  if (const auto reasons = unlistable_gpus(node, *gpus, !arguments.has("GPU")); !reasons.empty()) {
    std::ranges::for_each(reasons, tell);
    return Exit::undecided;
  }
  return std::ranges::any_of(*gpus, [](const MigGpu* gpu) { return mig_list_gap(*gpu).has_value(); })
             ? Exit::undecided
             : Exit::ok;
}

Result<MigOffer> offer_of(const Node& node, const MigGpu& gpu) {
  if (gpu.mode.is(Error::Kind::absent)) {
    return invalid("{} has no MIG: it is an {}", label_of(node, gpu), gpu.name);
  }
  MigOffer offer{gpu.name,
                 {gpu.address},
                 MigOffer::Source::driver,
                 node.simulated,
                 TRY(profiles_of(gpu).within(label_of(node, gpu)))};
  if (gpu.profiles->empty()) {
    const auto model = mig::model_of(gpu.id.value_or(pci::DeviceId{}).device);
    offer.source = model && model->placements_seen ? MigOffer::Source::table
                                                   : MigOffer::Source::table_with_assumed_placements;
  }
  for (mig::Profile& profile : offer.profiles) {
    profile.remaining = gpu.enabled() ? profile.remaining : profile.limit;
  }
  return offer;
}

// GPUs that offer the same, with the same room, share one table.
Result<std::vector<MigOffer>> live_offers(const Node& node, const std::vector<std::string>& selectors) {
  const auto room_of = [](const MigOffer& offer) {
    std::vector<std::pair<std::string, std::optional<int>>> room{{offer.title, 0}};
    for (const mig::Profile& profile : offer.profiles) {
      room.emplace_back(profile.name, profile.remaining);
    }
    return room;
  };
  std::vector<MigOffer> offers;
  for (const MigGpu* gpu : TRY(chosen_mig_gpus(node, selectors))) {
    if (selectors.empty() && gpu->mode.is(Error::Kind::absent)) {
      continue;
    }
    MigOffer offer = TRY(offer_of(node, *gpu));
    if (const auto same = std::ranges::find(offers, room_of(offer), room_of); same != offers.end()) {
      same->gpus.push_back(gpu->address);
    } else {
      offers.push_back(std::move(offer));
    }
  }
  if (offers.empty()) {
    return invalid("no GPU here has MIG; --model answers from the built-in tables");
  }
  return offers;
}

// The built-in table, unless this machine has such a board.
Result<MigOffer> model_offer(const Arguments& arguments) {
  auto model = TRY(mig::find_model(arguments.text("--model")));
  const Node node = arguments.has("--from")
                        ? TRY(load_node(arguments))
                        : load_mig_node(TRY(Root::from_environment()),
                                        TRY(collect_options(arguments)).timeout, MigDetail::layout);
  MigOffer offer{model.name,
                 {},
                 model.placements_seen ? MigOffer::Source::table
                                       : MigOffer::Source::table_with_assumed_placements,
                 false,
                 std::move(model.profiles)};
  for (const MigGpu* gpu : chosen_mig_gpus(node, {}).value_or(MigGpus{})) {
    if (gpu->id && std::ranges::count(model.device_ids, gpu->id->device) != 0 && gpu->profiles &&
        !gpu->profiles->empty()) {
      offer = TRY(offer_of(node, *gpu));
      break;
    }
  }
  for (mig::Profile& profile : offer.profiles) {
    profile.remaining = profile.limit;
  }
  return offer;
}

Result<std::vector<MigOffer>> offers_for(const Arguments& arguments, const std::string& selector_key) {
  if (arguments.has("--model")) {
    if (arguments.has(selector_key)) {
      return invalid("name a GPU or a model, not both");
    }
    return std::vector{TRY(model_offer(arguments))};
  }
  const Node node = TRY(load_node(arguments));
  if (node.mig.gpus.is(Error::Kind::absent)) {
    return invalid("{}; --model answers from the built-in tables", node.mig.gpus.error().message);
  }
  auto offers = TRY(live_offers(node, arguments.all(selector_key)));
  for (MigOffer& offer : offers) {
    std::vector<std::string> names;
    for (const pci::Address& address : offer.gpus) {
      const pci::Function* function = node.tree.find(address);
      names.push_back(function != nullptr ? node.short_name(*function) : address.str());
    }
    offer.title += fmt::format(" ({})", join(names, ", "));
  }
  return offers;
}

Result<Exit> run_mig_profiles(const Arguments& arguments) {
  const auto offers = offers_for(arguments, "GPU");
  if (!offers) {
    return undecided_unless_invalid(offers.error());
  }
  TRY(print(arguments.format() == "json" ? mig_profiles_json(*offers)
                                         : mig_profiles_text(*offers, output_style(arguments))));
  return Exit::ok;
}

Result<Exit> run_mig_fit(const Arguments& arguments) {
  mig::Requests requests;
  for (const auto& text : arguments.all("PROFILE")) {
    std::ranges::move(TRY(mig::parse_requests(text)), std::back_inserter(requests));
  }
  const auto offers = offers_for(arguments, "--on");
  if (!offers) {
    return undecided_unless_invalid(offers.error());
  }
  const MigOffer& offer = offers->front();
  for (const MigOffer& other : *offers) {
    if (!std::ranges::equal(offer.profiles, other.profiles, {}, &mig::Profile::name, &mig::Profile::name)) {
      return invalid("{} and {} differ; choose one with --on", offer.title, other.title);
    }
  }
  const auto layout = mig::solve(offer.profiles, {}, requests);
  if (!layout && !layout.is(Error::Kind::failed)) {
    return undecided_unless_invalid(layout.error().within(offer.title));
  }
  TRY(print(arguments.format() == "json" ? mig_fit_json(offer, layout)
                                         : mig_fit_text(offer, layout, output_style(arguments))));
  return layout ? Exit::ok : Exit::failed;
}

} // namespace

std::vector<Command> mig_commands() {
  const Option gpus{"GPU", "SELECTOR", "The GPUs to show (default all)", true};
  const Option model{"--model", "NAME", "Answer for this board, such as A100-40GB, with no GPU at hand"};
  const Options fit{{"PROFILE", "NAME",
                     "Instances, as in 3g.20gb, 3g.20gb@4, 2x1g.5gb, 1c.3g.20gb or the id 19", true, true},
                    model,
                    {"--on", "SELECTOR", "Answer for this GPU"}};
  return {{"mig", "Show MIG instances and profiles, and try layouts"},
          {"mig list", "Show each GPU's slice map, MIG devices and processes",
           Options{gpus} + source_options(), run_mig_list},
          {"mig profiles", "Show the profiles that a GPU offers, and how many still fit",
           Options{gpus, model} + source_options(), run_mig_profiles},
          {"mig fit", "Say whether instances fit on an empty GPU, and where", fit + source_options(),
           run_mig_fit},
          handout_command(),
          exec_command()};
}

} // namespace gpuvet::cli
