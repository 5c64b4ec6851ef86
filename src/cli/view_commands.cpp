#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/guest_options.hpp"
#include "cli/source.hpp"
#include "gates/log/codes.hpp"
#include "input/messages/look_up.hpp"
#include "model/selector.hpp"
#include "report/explain_report.hpp"
#include "report/guest_report.hpp"
#include "report/message_report.hpp"
#include "report/pictures/pictures.hpp"
#include "report/topology_report.hpp"

namespace gpuvet::cli {
namespace {

// A view has no findings, so it names on stderr what it could not read.
Result<Node> load_for_view(const Arguments& arguments) {
  Node node = TRY(arguments.has("--groups") ? load_node_for_guests(arguments) : load_node(arguments));
  for (const Gap& gap : node.gaps) {
    tell(fmt::format("could not see {}: {}", gap.subject, gap.error.message));
  }
  return node;
}

Result<Exit> run_topo(const Arguments& arguments) {
  const auto format = arguments.format();
  const bool groups = arguments.has("--groups");
  if (groups && format != "text" && format != "json") {
    return invalid("--groups has the formats text and json");
  }
  const Node node = TRY(load_for_view(arguments));
  const Style style = output_style(arguments);
  if (groups) {
    TRY(deliver(arguments, format == "json" ? topology_json(node, true) : groups_text(node, style)));
    return Exit::ok;
  }
  TRY(deliver(arguments, format == "json"   ? topology_json(node)
                         : format == "svg"  ? topology_svg(node, style.verbose)
                         : format == "dot"  ? topology_dot(node, style.verbose)
                         : format == "nccl" ? TRY(topology_nccl(node))
                                            : topology_text(node, style)));
  return Exit::ok;
}

Result<Exit> run_route(const Arguments& arguments) {
  const Node node = TRY(load_for_view(arguments));
  const auto* from = TRY(select_one(node, arguments.text("A")));
  const auto* to = TRY(select_one(node, arguments.text("B")));
  if (from == to) {
    return invalid("both selectors name {}; a route needs two devices", from->address);
  }
  const Pair pair = pair_between(node, *from, *to);
  TRY(print(arguments.format() == "json" ? route_json(node, pair)
                                         : route_text(node, pair, output_style(arguments))));
  return Exit::ok;
}

Result<Exit> run_bars(const Arguments& arguments) {
  const Node node = TRY(load_for_view(arguments));
  TRY(print(arguments.format() == "json" ? bars_json(node) : bars_text(node, output_style(arguments))));
  return Exit::ok;
}

// The meaning of "xid 79" or "sxid 20034". Empty for any other query.
Result<std::string> explain_number(std::string_view id, std::string_view word) {
  Scanner scanner(word);
  const auto number = scanner.decimal<int>();
  if (!number || !scanner.done() || (id != "xid" && id != "sxid")) {
    return "";
  }
  const auto text = id == "xid" ? explain_xid(*number) : explain_sxid(*number);
  return text ? Result<std::string>(*text) : invalid("{} {} is not in NVIDIA's catalogue", id, *number);
}

Result<Exit> run_explain(const Arguments& arguments) {
  const auto query = join(arguments.all("ID"), " ");
  const auto format = arguments.format();
  const auto first_word = to_lower(before(query, " "));
  const auto meaning = TRY(explain_number(first_word, after(query, " ").value_or("")));
  if (const auto rows = TRY(messages::look_up(meaning.empty() ? query : ""));
      !rows.empty() && !find_topic(query)) {
    TRY(print(explain_messages(rows, format, output_style(arguments))));
    return Exit::ok;
  }
  const Topic* topic = arguments.has("ID") ? TRY(find_topic(meaning.empty() ? query : first_word)) : nullptr;
  Topic numbered;
  if (topic != nullptr && !meaning.empty()) {
    numbered = {topic->id, topic->title, meaning};
    topic = &numbered;
  }
  TRY(print(format == "json"       ? explain_json(topic)
            : format == "markdown" ? explain_markdown(topic)
                                   : explain_text(topic, output_style(arguments))));
  return Exit::ok;
}

} // namespace

std::vector<Command> view_commands() {
  const Options tree_options = source_options() + Options{{"-v,--verbose", "", "Show every function"}};
  const Options ends{
      {"A", "SELECTOR", "The sender: an address, vendor:device, gpuN or an interface", false, true},
      {"B", "SELECTOR", "The receiver", false, true}};
  return {
      {"topo",
       "Show the PCI tree and the route class of every pair",
       tree_options + Options{{"--groups", "", "Show the IOMMU groups, and what in each would block a guest"},
                              output_option()},
       run_topo,
       {"text", "json", "svg", "dot", "nccl"}},
      {"route", "Follow the route between two devices, hop by hop", ends + source_options(), run_route},
      {"bars", "Show the address map: windows, BARs and what each level needs", tree_options, run_bars},
      {"explain",
       "Print the manual of one finding, or list them all",
       {{"ID", "FINDING",
         "A finding's id, such as acs-redirect; `xid 79`, `sxid 20034`, `cuda 802`, `nvml 18`, a quoted "
         "line or `messages`",
         true}},
       run_explain,
       {"text", "json", "markdown"}}};
}

} // namespace gpuvet::cli
