#include "report/handout_report.hpp"

#include "base/yaml.hpp"
#include "handout/consumers.hpp"
#include "report/guest_report.hpp"
#include "report/guest_snippets.hpp"
#include "report/json/common.hpp"
#include "report/names.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

std::string uuid_list(const Shares& shares) {
  return join(list_of(shares, &Share::uuid), ",");
}

// The snippet may be given to a shell, and a bundle may come from anyone.
Result<Shares> plain_shares(const Handout& handout) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '/';
  };
  for (const Share& share : TRY(handout.shares)) {
    if (!std::ranges::all_of(share.uuid(), is_plain)) {
      return invalid("'{}' is not a UUID", share.uuid());
    }
  }
  return handout.shares;
}

Result<Snippet> cuda_snippet(const Node& /*node*/, const Shares& shares) {
  Snippet snippet{fmt::format("CUDA_VISIBLE_DEVICES={}\n", uuid_list(shares))};
  if (shares.size() > 1 && std::ranges::any_of(shares, &Share::device)) {
    snippet.notes.emplace_back("One process sees only one MIG device before driver R570, and from then on "
                               "one of each GPU instance.");
  }
  return snippet;
}

Result<Snippet> docker_snippet(const Node& /*node*/, const Shares& shares) {
  return Snippet{fmt::format("--gpus '\"device={}\"'\n", uuid_list(shares))};
}

Result<Snippet> cdi_snippet(const Node& /*node*/, const Shares& shares) {
  Snippet snippet{
      "cdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices:\n",
      {"Ask for a device as nvidia.com/gpu=NAME. This has no driver libraries: `nvidia-ctk cdi generate` "
       "adds those under the same names, and must run again after every change."}};
  for (const Share& share : shares) {
    for (const auto& name : {share.index(), share.uuid()}) {
      snippet.text +=
          fmt::format("  - name: {}\n    containerEdits:\n      deviceNodes:\n", yaml_string(name));
      for (const auto& path : TRY(share.nodes())) {
        snippet.text += fmt::format("        - path: {}\n", path);
      }
    }
    if (share.device != nullptr && share.device->name.ends_with("+gfx")) {
      snippet.notes.push_back(fmt::format("For graphics, {} also needs /dev/dri/by-path/pci-{}-*.",
                                          share.index(), share.gpu->address));
    }
  }
  snippet.text += "containerEdits:\n  deviceNodes:\n";
  for (const char* name : {"nvidiactl", "nvidia-uvm", "nvidia-uvm-tools"}) {
    snippet.text += fmt::format("    - path: /dev/{}\n", name);
  }
  return snippet;
}

Result<Snippet> kubernetes_snippet(const Node& node, const Shares& shares) {
  const auto block = [](std::string_view strategy, const ResourceCounts& counts) {
    auto text = fmt::format("{}:{}\n", strategy, counts.empty() ? " {}" : "");
    for (const auto& [name, count] : counts) {
      text += fmt::format("  {}: {}\n", name, count);
    }
    return text;
  };
  Snippet snippet;
  if (const auto single = single_strategy(node, shares)) {
    snippet.text = block("single", *single);
  } else {
    snippet.notes.push_back(fmt::format("The single strategy does not apply: {}.", single.error().message));
  }
  snippet.text += block("mixed", mixed_strategy(shares));
  if (std::ranges::any_of(shares, [](const Share& share) {
        return share.device != nullptr && !fills_instance(*share.device);
      })) {
    snippet.notes.emplace_back(
        "The mixed strategy has no name for a compute instance that shares its GPU instance.");
  }
  return snippet;
}

// "a100_3g.20gb" or "rtx_pro_6000": the GPU's name up to its number, with no brand.
std::string slurm_type(const Share& share) {
  const auto name = to_lower(share.gpu->name);
  std::vector<std::string> words;
  for (const auto word : split_words(before(name, "-"))) {
    if (word != "nvidia" && word != "tesla" && word != "geforce") {
      words.emplace_back(word);
    }
    if (std::ranges::any_of(word, is_digit)) {
      break;
    }
  }
  if (share.device != nullptr) {
    words.push_back(share.device->name);
  }
  return words.empty() ? "nvidia" : join(words, "_");
}

Result<Snippet> slurm_snippet(const Node& node, const Shares& chosen) {
  const auto [shares, mismatch] = TRY(slurm_devices(node, chosen));
  const auto host = node.host.name.empty() ? "NODE" : printable(before(node.host.name, "."));
  Snippet snippet{"# gres.conf\n"};
  std::vector<std::string> types;
  for (const Share& share : shares) {
    types.push_back(slurm_type(share));
    snippet.text +=
        fmt::format("NodeName={} AutoDetect=off Name=gpu Type={} {}={}\n", host, types.back(),
                    share.device != nullptr ? "MultipleFiles" : "File", join(TRY(share.nodes()), ","));
  }
  std::vector<std::string> resources;
  for (auto type = types.begin(); type != types.end(); ++type) {
    if (std::find(types.begin(), type, *type) == type) {
      resources.push_back(fmt::format("gpu:{}:{}", *type, std::ranges::count(types, *type)));
    }
  }
  snippet.text +=
      fmt::format("# slurm.conf, with GresTypes=gpu\nNodeName={} Gres={}\n", host, join(resources, ","));
  // By default a job's CUDA_VISIBLE_DEVICES is the position of its line. With both settings it can open only
  // its own devices, and Slurm numbers those from 0 as CUDA does.
  if (mismatch) {
    snippet.text += "TaskPlugin=task/cgroup\n# cgroup.conf\nConstrainDevices=yes\n";
    snippet.notes.push_back(
        fmt::format("Jobs reach the right device only with the TaskPlugin and "
                    "ConstrainDevices lines, because {}. Both hold for the whole cluster; "
                    "if it has a TaskPlugin line already, add task/cgroup to that.",
                    *mismatch));
  }
  if (std::ranges::any_of(shares, &Share::device)) {
    snippet.notes.emplace_back("The nodes follow the instances' ids, so write this again after a change. A "
                               "Slurm built with NVML can use AutoDetect=nvml instead.");
  }
  return snippet;
}

constexpr std::pair<std::string_view, Result<Snippet> (*)(const Node&, const Shares&)> k_share_consumers[] = {
    {"cuda", cuda_snippet},
    {"docker", docker_snippet},
    {"cdi", cdi_snippet},
    {"kubernetes", kubernetes_snippet},
    {"slurm", slurm_snippet}};

struct GuestConsumer {
  std::string_view name;
  Result<Snippet> (*write)(const Node&, const Guest&);
  std::string_view comment; // in its own syntax
};

constexpr GuestConsumer k_guest_consumers[] = {{"proxmox", proxmox_snippet, "# @\n"},
                                               {"libvirt", libvirt_snippet, "<!-- @ -->\n"},
                                               {"qemu", qemu_snippet, "# @\n"}};

// With the notes of this consumer alone.
Result<Snippet> own_snippet(const Node& node, const Handout& handout, std::string_view consumer) {
  for (const auto& [name, write] : k_share_consumers) {
    if (name == consumer) {
      return write(node, TRY(plain_shares(handout)));
    }
  }
  const GuestConsumer& hypervisor = *std::ranges::find(k_guest_consumers, consumer, &GuestConsumer::name);
  const auto guests = TRY(handout.guests).list;
  Snippet all;
  for (std::size_t index = 0; index < guests.size(); ++index) {
    const Snippet one = TRY(hypervisor.write(node, guests[index]));
    if (guests.size() > 1) {
      all.text += index == 0 ? "" : "\n";
      all.text +=
          replace_all(hypervisor.comment, "@", fmt::format("Guest {} of {}", index + 1, guests.size()));
    }
    all.text += one.text;
    for (const auto& note : one.notes) {
      add_unless_listed(all.notes, note);
    }
  }
  return all;
}

Json guest_json(const Node& node, const Relatives& relatives, const Guest& guest,
                const std::vector<std::string>& consumers) {
  Json json{{"devices", list_of(guest.functions(),
                                [&](const pci::Function* device) {
                                  return guest_conditions_json(node, relatives, *device);
                                })},
            {"mmio_size", guest.mmio_size},
            {"snippets", Json::object()}};
  for (const GuestConsumer& hypervisor : k_guest_consumers) {
    if (std::ranges::count(consumers, hypervisor.name) != 0) {
      const auto snippet = hypervisor.write(node, guest);
      json["snippets"][std::string(hypervisor.name)] = snippet ? Json(snippet->text) : Json();
    }
  }
  return json;
}

Json share_json(const Share& share) {
  const auto nodes = share.nodes();
  return {{"uuid", share.uuid()},
          {"index", share.index()},
          {"bdf", share.gpu->address},
          {"profile", share.device != nullptr ? Json(share.device->name) : Json()},
          {"nodes", nodes ? Json(*nodes) : Json()}};
}

} // namespace

std::vector<std::string> handout_consumers() {
  return {"cuda", "docker", "cdi", "kubernetes", "slurm", "proxmox", "libvirt", "qemu"};
}

bool is_hypervisor(std::string_view consumer) {
  return std::ranges::count(k_guest_consumers, consumer, &GuestConsumer::name) != 0;
}

Result<Snippet> handout_snippet(const Node& node, const Handout& handout, std::string_view consumer) {
  Snippet snippet = TRY(own_snippet(node, handout, consumer));
  if (is_hypervisor(consumer)) {
    const auto notes = guest_notes(node, *handout.guests);
    snippet.notes.insert(snippet.notes.begin(), notes.begin(), notes.end());
  }
  return snippet;
}

std::string handout_text(const Node& node, const Handout& handout, const std::vector<std::string>& consumers,
                         Style style) {
  Page page(style);
  put_heading(page, node);
  std::map<std::string, std::vector<std::string>> refused; // Consumers by reason.
  for (const auto& consumer : consumers) {
    if (consumer == k_guest_consumers[0].name && handout.guests) {
      put_guest_conditions(page, node, *handout.guests);
    }
    const auto snippet = own_snippet(node, handout, consumer);
    if (!snippet) {
      refused[snippet.error().message].push_back(consumer);
      continue;
    }
    page.title(consumer);
    for (const auto line : split_lines(snippet->text)) {
      page.line(line.empty() ? "" : fmt::format("  {}", line));
    }
    for (const auto& note : snippet->notes) {
      page.paragraph(note, {"  Note:", Ink::dim}, 8, Ink::dim);
    }
  }
  for (const auto& [reason, names] : refused) {
    page.title(join(names, ", "));
    page.paragraph(reason + '.', {"  None:", Ink::dim}, 8, Ink::dim);
  }
  return page.str();
}

std::string handout_json(const Node& node, const Handout& handout,
                         const std::vector<std::string>& consumers) {
  Json document{{"schema", "gpuvet.handout/1"}, {"simulated", node.simulated}, {"devices", Json::array()},
                {"kubernetes", nullptr},        {"guest_mmio_size", nullptr},  {"snippets", Json::object()}};
  if (handout.shares) {
    std::ranges::transform(*handout.shares, std::back_inserter(document["devices"]), share_json);
    const auto single = single_strategy(node, *handout.shares);
    document["kubernetes"] = {{"single", single ? Json(*single) : Json()},
                              {"mixed", mixed_strategy(*handout.shares)}};
  }
  document["guests"] = Json::array();
  if (handout.guests) {
    const Relatives relatives(node);
    document["guest_mmio_size"] = std::ranges::max(list_of(handout.guests->list, &Guest::mmio_size));
    for (const Guest& guest :
         std::ranges::any_of(consumers, is_hypervisor) ? handout.guests->list : std::vector<Guest>{}) {
      document["guests"].push_back(guest_json(node, relatives, guest, consumers));
    }
  }
  for (const auto& consumer : consumers) {
    const auto snippet = handout_snippet(node, handout, consumer);
    document["snippets"][consumer] = {
        {"text", snippet ? Json(snippet->text) : Json()},
        {"notes", snippet ? snippet->notes : std::vector{snippet.error().message}}};
  }
  return to_text(document);
}

} // namespace gpuvet
