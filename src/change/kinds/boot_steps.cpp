#include "base/files.hpp"
#include "base/units.hpp"
#include "change/kinds/boot.hpp"
#include "evidence/boot_words.hpp"

#include <climits>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include <sys/stat.h>

namespace gpuvet::change {
namespace {

std::vector<std::string> boot_words_of(const Json& value) {
  return field_in<std::vector<std::string>>(value, "words");
}

const BootHost& host_of(const Step& step) {
  return boot_host_named(field_in<std::string>(step.detail, "host"));
}

// grubby drops every word that has the name of one that it adds, so it is given them all. It also drops
// backslashes, so quotes must keep GRUB from ending the command at a semicolon. They go
// around the value, since grubby would not know a name that follows a quote.
std::vector<std::string> grubby_words(const Step& step) {
  const auto command = split_words(host_of(step).command);
  std::vector<std::string> words(command.begin(), command.end());
  std::vector<std::string> names;
  for (const auto& word : boot_words_of(step.before)) {
    add_unless_listed(names, std::string(before(word, "=")));
  }
  const auto added = list_of(boot_words_of(step.after), [](const std::string& word) {
    return contains(word, ";") ? fmt::format("{}='{}'", before(word, "="), *after(word, "=")) : word;
  });
  if (!names.empty()) {
    words.push_back("--remove-args=" + join(names, " "));
  }
  if (!added.empty()) {
    words.push_back("--args=" + join(added, " "));
  }
  return words;
}

Result<Json> read_boot_options(const Machine& machine, const Step& step) {
  return Json{{"words", TRY(read_boot_words(machine.root(), host_of(step))).words}};
}

Result<Written> write_boot_options(const Machine& machine, const Step& step) {
  const BootHost& host = host_of(step);
  if (host.store == BootStore::grubby) {
    const auto words = grubby_words(step);
    TRY(machine.run(words.front(), {words.begin() + 1, words.end()}));
    return Written::done;
  }
  // The file is the host's, so it keeps its mode, and stays a link if it is one.
  std::array<char, PATH_MAX> path{};
  struct stat status{};
  if (::realpath(machine.root().resolve(host.path).c_str(), path.data()) == nullptr ||
      ::stat(path.data(), &status) != 0) {
    return errno_failure(host.path, errno);
  }
  const auto text = TRY(machine.root().read(host.path, k_mib));
  const auto edited = TRY(with_boot_words(text, host, boot_words_of(step.after)));
  TRY(explained(write_file(path.data(), edited, status.st_mode & 0777), {}));
  return Written::done;
}

} // namespace

Json presence_in(std::string_view command_line, const std::string& parameter) {
  const auto line = replace_all(command_line, "\"", "");
  return {{"active", std::ranges::count(split_words(line), parameter) != 0}};
}

Step boot_options_step(const BootHost& host, const std::vector<std::string>& before,
                       const std::vector<std::string>& after) {
  return {.kind = "boot-options",
          .target = named_target(host.path),
          .before = {{"words", before}},
          .after = {{"words", after}},
          .detail = {{"host", host.name}}};
}

std::string grubby_command(const Step& step) {
  auto words = list_of(grubby_words(step), [](const std::string& word) {
    return contains_any(word, {" ", "'"}) ? fmt::format("{}=\"{}\"", before(word, "="), *after(word, "="))
                                          : word;
  });
  words.front() = std::string(base_name(words.front()));
  return join(words, " ");
}

std::vector<StepKind> boot_step_kinds() {
  return {{.name = "boot-parameter",
           .show = [](const Step&, const Json& value) -> std::string {
             return field_in<bool>(value, "active") ? "on the command line" : "not on the command line";
           },
           .read = [](const Machine& machine, const Step& step) -> Result<Json> {
             return presence_in(TRY(machine.text("/proc/cmdline")), step.target.name);
           },
           .write = [](const Machine&, const Step&) -> Result<Written> { return Written::pending; }},
          {.name = "boot-options",
           .show =
               [](const Step&, const Json& value) {
                 const auto words = boot_words_of(value);
                 return words.empty() ? "no PCI or IOMMU parameter" : join(words, " ");
               },
           .read = read_boot_options,
           .write = write_boot_options,
           .aim = aim_at_saved_file},
          activation_step_kind()};
}

} // namespace gpuvet::change
