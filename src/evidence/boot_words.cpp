#include "evidence/boot_words.hpp"

#include "base/json.hpp"
#include "base/scanner.hpp"
#include "base/units.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

using BootWords = std::vector<std::string>;

constexpr std::string_view k_merged_names[] = {"pci",          "iommu",       "iommu.passthrough",
                                               "iommu.strict", "intel_iommu", "amd_iommu"};
constexpr std::string_view k_grub_first = "GRUB_CMDLINE_LINUX";
constexpr std::string_view k_grub_last = "GRUB_CMDLINE_LINUX_DEFAULT";

std::string without_quoting(std::string_view word) {
  std::string bare(word);
  std::erase_if(bare, [](char c) { return c == '\\' || c == '"' || c == '\''; });
  return bare;
}

bool is_merged_word(std::string_view word) {
  const auto name = replace_all(before(without_quoting(word), "="), "-", "_");
  return contains(word, "=") && std::ranges::count(k_merged_names, name) != 0;
}

// A backslash that continues a line is no part of a word.
std::vector<std::string_view> continued_words(std::string_view line) {
  auto words = split_words(line);
  for (auto& word : words) {
    const auto last = static_cast<std::size_t>(&word.back() - line.data());
    word.remove_suffix(line.substr(last).starts_with("\\\n") ? 1 : 0);
  }
  std::erase(words, "");
  return words;
}

// What follows "--" is for init.
std::vector<std::string_view> kernel_words(std::string_view line) {
  auto words = continued_words(line);
  words.erase(std::ranges::find(words, "--"), words.end());
  return words;
}

struct ShellValue {
  std::string_view text; // without the quotes around it
  bool appends = false;  // bash's +=
};

// What each assignment of a shell script gives to a variable.
std::vector<ShellValue> shell_values(std::string_view text, std::string_view variable) {
  std::vector<ShellValue> values;
  for (auto line : split_lines(text)) {
    line = trim(line);
    line = line.starts_with("export ") ? trim(*after(line, " ")) : line;
    Scanner scanner(line);
    const bool is_named = scanner.skip(variable);
    const bool appends = scanner.skip("+");
    if (!is_named || !scanner.skip("=")) {
      continue;
    }
    auto rest = text.substr(static_cast<std::size_t>(scanner.rest().data() - text.data()));
    const bool is_quoted = rest.starts_with('"') || rest.starts_with('\'');
    const std::string_view ends = is_quoted ? rest.substr(0, 1) : " \t\n";
    rest.remove_prefix(is_quoted ? 1 : 0);
    std::size_t length = 0;
    while (length < rest.size() && !contains(ends, rest.substr(length, 1))) {
      length += rest[length] == '\\' && ends != "'" ? 2 : 1;
    }
    values.push_back({rest.substr(0, length), appends});
  }
  return values;
}

// An assignment may use the value that the variable had.
BootWords evaluate_shell(std::span<const ShellValue> values, std::string_view variable) {
  std::string line;
  const auto reference = fmt::format("${}", variable);
  for (const auto& [text, appends] : values) {
    auto plain = replace_all(replace_all(text, "\\\n", ""), fmt::format("${{{}}}", variable), reference);
    if (appends) {
      plain.insert(0, reference);
    }
    line = replace_all(plain, reference, join(merged_words_in(line), " ").substr(0, 4096));
  }
  return merged_words_in(line);
}

BootWords grub_words(std::string_view script) {
  auto words = evaluate_shell(shell_values(script, k_grub_first), k_grub_first);
  std::ranges::move(evaluate_shell(shell_values(script, k_grub_last), k_grub_last),
                    std::back_inserter(words));
  return words;
}

// The parts of the host's file that hold parameters. New ones go at the end of the last.
Result<std::vector<std::string_view>> editable_parts(std::string_view text, const BootHost& host) {
  if (host.store == BootStore::grub_variable) {
    const auto values = shell_values(text, k_grub_last);
    const auto last = values.empty() ? "" : values.back().text;
    if (values.empty() || last.data()[-1] == '=' || last.data() + last.size() == text.data() + text.size()) {
      return invalid("{} has no line {}=\"...\"", host.path, k_grub_last);
    }
    if (continued_words(last) != split_words(replace_all(last, "\\\n", ""))) {
      return invalid("a parameter in {} is split over two lines", host.path);
    }
    return std::vector{last};
  }
  auto lines = split_lines(text);
  std::erase_if(lines,
                [](std::string_view line) { return trim(line).empty() || trim(line).starts_with('#'); });
  if (lines.empty()) {
    return invalid("{} is empty", host.path);
  }
  lines.resize(host.store == BootStore::first_line ? 1 : lines.size());
  return lines;
}

// kernelstub starts its user's settings as a copy of the default ones.
Result<Json> kernelstub_settings(std::string_view text, const BootHost& host) {
  auto settings = read_fields([&] {
    Json file = parse_json(text).value_or(Json());
    if (!file.contains("user")) {
      file["user"] = Json(file.at("default"));
    }
    std::ignore = field_in<BootWords>(file.at("user"), "kernel_options");
    return file;
  });
  return settings ? settings : invalid("{} has no list of kernel_options", host.path);
}

Result<std::string> read_host_file(const Root& root, const std::string& path) {
  auto text = root.read(path, k_mib);
  return text.is(Error::Kind::absent) ? invalid("{} does not exist", path) : text;
}

Result<StoredWords> read_drop_ins(const Root& root, const BootHost& host) {
  const std::string folder(before(host.path, base_name(host.path)));
  std::vector<std::string> files{"/etc/default/grub"};
  auto names = root.list(folder).value_or(BootWords{});
  std::erase_if(names, [&](const auto& name) {
    return name.starts_with('.') || !name.ends_with(".cfg") || folder + name == host.path;
  });
  std::ranges::transform(names, std::back_inserter(files), [&](const auto& name) { return folder + name; });
  std::string script;
  for (const auto& file : files) {
    auto text = root.read(file, k_mib);
    const std::string own = text.is(Error::Kind::absent) ? "" : TRY(std::move(text));
    const auto drops_earlier = [](const ShellValue& value) {
      return !value.appends && !contains(value.text, k_grub_last);
    };
    if (file.starts_with(folder) && file > host.path &&
        std::ranges::any_of(shell_values(own, k_grub_last), drops_earlier)) {
      return invalid("{} is read after gpuvet's drop-in, and replaces {}", file, k_grub_last);
    }
    script.append(own).append("\n");
  }
  return StoredWords{grub_words(script), grub_words(root.read(host.path, k_mib).value_or(""))};
}

// grubby gives every entry the same words, which must then not differ. RHEL 8 keeps them in a variable.
Result<StoredWords> read_entries(const Root& root, const BootHost& host) {
  const auto environment = root.read("/boot/grub2/grubenv", k_mib).value_or("");
  const auto shared = before(after(environment, "\nkernelopts=").value_or(""), "\n");
  std::vector<BootWords> kinds;
  auto names = root.list(host.path);
  for (const auto& name : names.is(Error::Kind::absent) ? BootWords{} : TRY(std::move(names))) {
    const auto entry =
        name.ends_with(".conf") ? TRY(root.read(fmt::format("{}/{}", host.path, name), k_mib)) : "";
    if (const auto options = after(entry, "\noptions ")) {
      const auto line = replace_all(before(*options, "\n"), "$kernelopts", shared);
      if (std::ranges::any_of(split_words(line),
                              [](auto word) { return contains(word, "\\") && !is_merged_word(word); })) {
        return invalid("grubby would drop a backslash from another parameter in {}", host.path);
      }
      add_unless_listed(kinds, merged_words_in(line));
    }
  }
  if (kinds.size() != 1) {
    return kinds.empty() ? invalid("{} has no entry", host.path)
                         : invalid("the entries in {} differ in their PCI or IOMMU parameters", host.path);
  }
  return StoredWords{.words = kinds.front()};
}

Result<StoredWords> read_store(const Root& root, const BootHost& host) {
  switch (host.store) {
  case BootStore::unknown: return invalid("it boots through {}", host.name);
  case BootStore::drop_in: return read_drop_ins(root, host);
  case BootStore::grubby: return read_entries(root, host);
  default: break;
  }
  const auto text = TRY(read_host_file(root, host.path));
  if (host.store == BootStore::kernelstub) {
    const Json settings = TRY(kernelstub_settings(text, host));
    return StoredWords{
        .words = merged_words_in(join(field_in<BootWords>(settings.at("user"), "kernel_options"), " "))};
  }
  StoredWords stored;
  const auto parts = TRY(editable_parts(text, host));
  for (const auto part : parts) {
    if (std::ranges::count(continued_words(part), "--") != 0 &&
        (part.data() != parts.back().data() || kernel_words(part).empty())) {
      return invalid("the last line of parameters in {} is all for init", host.path);
    }
    std::ranges::move(merged_words_in(part), std::back_inserter(stored.words));
  }
  if (host.store == BootStore::grub_variable) {
    stored.earlier = grub_words(TRY(with_boot_words(text, host, {})));
  }
  return stored;
}

Result<std::string> with_kernelstub_words(std::string_view text, const BootHost& host,
                                          const BootWords& words) {
  Json settings = TRY(kernelstub_settings(text, host));
  BootWords old; // People put several parameters into one item.
  for (const auto& item : field_in<BootWords>(settings.at("user"), "kernel_options")) {
    const auto own = continued_words(item);
    if (std::ranges::any_of(own, [](auto word) { return is_merged_word(word) || word == "--"; })) {
      old.insert(old.end(), own.begin(), own.end());
    } else {
      old.push_back(item);
    }
  }
  const auto for_init = std::ranges::find(old, "--");
  BootWords options;
  auto next = words.begin();
  for (const auto& option : std::span(old.begin(), for_init)) {
    if (!is_merged_word(option)) {
      options.push_back(option);
    } else if (next != words.end()) {
      options.push_back(*next++);
    }
  }
  options.insert(options.end(), next, words.end());
  options.insert(options.end(), for_init, old.end());
  settings["user"]["kernel_options"] = options;
  return settings.dump(2) + (text.ends_with('\n') ? "\n" : "");
}

} // namespace

std::vector<std::string> merged_words_in(std::string_view line) {
  auto words = kernel_words(line);
  std::erase_if(words, std::not_fn(is_merged_word));
  return list_of(words, without_quoting);
}

Result<StoredWords> read_boot_words(const Root& root, const BootHost& host) {
  StoredWords stored = TRY(read_store(root, host));
  const auto all = join(stored.earlier, "") + join(stored.words, "");
  if (!std::ranges::all_of(all,
                           [](char c) { return is_alphanumeric(c) || contains("_.,:;=/@+-", {&c, 1}); })) {
    return invalid("a PCI or IOMMU parameter in its boot settings is not plain text");
  }
  return stored;
}

Result<std::string> with_boot_words(std::string_view text, const BootHost& host, const BootWords& words) {
  if (host.store == BootStore::kernelstub) {
    return with_kernelstub_words(text, host, words);
  }
  // GRUB would end the command at a bare semicolon.
  const auto spelt = [&](const std::string& word) {
    return host.store == BootStore::grub_variable ? replace_all(word, ";", "\\;") : word;
  };
  const auto offset = [&](std::string_view piece) {
    return static_cast<std::size_t>(piece.data() - text.data());
  };
  const auto parts = TRY(editable_parts(text, host));
  std::string edited;
  std::size_t copied = 0;
  std::size_t end = 0;
  auto next = words.begin();
  for (const auto part : parts) {
    end = offset(part);
    for (const auto word : kernel_words(part)) {
      const std::size_t previous = std::exchange(end, offset(word) + word.size());
      if (!is_merged_word(word)) {
        continue;
      }
      // A word that goes takes the blanks before it along.
      edited.append(text, copied, (next == words.end() ? previous : offset(word)) - copied);
      if (next != words.end()) {
        edited += *next == without_quoting(word) ? std::string(word) : spelt(*next);
        ++next;
      }
      copied = end;
    }
  }
  edited.append(text, copied, end - copied);
  for (; next != words.end(); ++next) {
    edited.append(" ").append(spelt(*next));
  }
  return edited.append(text, end);
}

} // namespace gpuvet
