#include "cli/history_command.hpp"

#include "cli/change_session.hpp"
#include "cli/check_command.hpp"
#include "cli/console.hpp"
#include "evidence/collect_changes.hpp"
#include "model/privacy/credentials.hpp"
#include "report/change_report.hpp"
#include "report/record_report.hpp"

#include <climits>

namespace gpuvet::cli {
namespace {

// An earlier release knew fewer forms of credentials when it wrote the journal.
void withhold_reason(change::Record& record) {
  record.reason = without_credentials(record.reason);
}

Result<Exit> run_history(const Arguments& arguments) {
  const Root root = TRY(Root::from_environment());
  const change::Journal journal(arguments.text("--state-dir", root.resolve(paths::k_journal)));
  const auto id = TRY(chosen_id(arguments));
  const auto format = arguments.format();
  Style style = output_style(arguments);
  if (!id && (format == "markdown" || format == "html")) {
    return invalid("a record is of one change: name it, as in `gpuvet history 1 --format {}`", format);
  }
  if (!id) {
    auto records = TRY(journal.read_all());
    std::ranges::for_each(records, withhold_reason);
    TRY(deliver(arguments,
                format == "json" ? history_json(records, root.simulated()) : history_text(records, style)));
    return Exit::ok;
  }
  change::Record record = TRY(journal.read(*id));
  withhold_reason(record);
  record.owners.merge(TRY(gate_owners(arguments)));
  const change::Dossier dossier = compile_dossier(journal, std::move(record));
  style.verbose = true;
  TRY(deliver(arguments, format == "json"       ? record_json(dossier, root.simulated())
                         : format == "markdown" ? record_markdown(dossier)
                         : format == "html"
                             ? record_html(dossier)
                             : history_text({dossier.record}, style) + record_text(dossier, style)));
  return Exit::ok;
}

} // namespace

Result<std::optional<int>> chosen_id(const Arguments& arguments) {
  const auto id = std::min<std::uint64_t>(TRY(arguments.number("ID", 0)), INT_MAX);
  return arguments.has("ID") ? std::optional(static_cast<int>(id)) : std::nullopt;
}

Option owner_option() {
  return {"--owner", "[GATE=]NAME", "Who answers for one gate, or for all others, in the record", true};
}

Result<std::map<Gate, std::string>> gate_owners(const Arguments& arguments) {
  std::map<Gate, std::string> owners;
  for (const auto& owner : arguments.all("--owner")) {
    const auto name = after(owner, "=");
    const auto is_meant = [&](Gate gate) { return to_string(gate) == before(owner, "="); };
    if (name && std::ranges::none_of(k_gates, is_meant)) {
      return invalid("--owner: '{}' is no gate; they are platform, driver, runtime and application",
                     before(owner, "="));
    }
    for (const Gate gate : k_gates) {
      if (name ? is_meant(gate) : !owners.contains(gate)) {
        owners[gate] = without_credentials(name.value_or(owner));
      }
    }
  }
  if (auto profile = TRY(profile_option(arguments))) {
    owners.merge(profile->owners);
  }
  std::erase_if(owners, [](const auto& entry) { return entry.second.empty(); });
  return owners;
}

Command history_command() {
  return {"history",
          "Show who changed what, when and why, or write the record of one change",
          Options{{"ID", "CHANGE", "Show this change in full, with its gates, rates and conclusion"},
                  {"-v,--verbose", "", "Show the values of every change"},
                  owner_option(),
                  {"--profile", "FILE", "Take the owners that the journal does not name from this profile"},
                  output_option()} +
              journal_options(),
          run_history,
          {"text", "json", "markdown", "html"}};
}

} // namespace gpuvet::cli
