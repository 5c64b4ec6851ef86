#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/process.hpp"
#include "cli/usage.hpp"
#include "report/monitoring/monitoring.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <sstream>

namespace gpuvet::cli {
namespace {

// CLI11 gives some words a meaning of its own: "[a,b]" is a list, "{}" and "%%" are empty, "++" ends a
// command, and "--name=" takes the next word. A further last character hides each of them from it.
constexpr std::string_view k_shield = "\x1f";

// Last first, as the parser takes them.
std::vector<std::string> shielded_words(int argc, char** argv) {
  std::vector<std::string> words;
  for (int index = argc - 1; index > 0; --index) {
    std::string& word = words.emplace_back(argv[index]);
    if (word.ends_with(k_shield) || (!word.empty() && contains("]}%+=", {&word.back(), 1}))) {
      word += k_shield;
    }
  }
  return words;
}

// `--from a b` takes both, but in a command with positional arguments it would swallow those.
void declare(CLI::App& parser, const Option& option, bool has_positionals) {
  if (option.value.empty()) {
    // Otherwise --yes=no would count as --yes.
    parser.add_flag(option.name, option.help)->disable_flag_override();
    return;
  }
  CLI::Option* added =
      parser.add_option(option.name, option.help)->type_name(option.value)->required(option.required);
  if (option.repeatable && has_positionals && !is_positional(option)) {
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  } else if (option.repeatable) {
    added->expected(1, -1)->allow_extra_args()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  if (!option.choices.empty()) {
    added->check(CLI::IsMember(option.choices));
  }
}

Result<Arguments> arguments_of(const CLI::App& parser, const Command& command) {
  std::map<std::string, std::vector<std::string>> values;
  for (const Option& option : options_of(command)) {
    for (const std::string& word : parser.get_option(option.key())->results()) {
      // An unset shell variable gives this, and a file name appended to it would lie in /.
      if (takes_path(option) && (word.empty() || word == k_shield)) {
        return invalid("{}: the path is empty", option.key());
      }
      values[option.key()].push_back(word.substr(0, word.size() - (word.ends_with(k_shield) ? 1 : 0)));
    }
  }
  return Arguments(std::move(values));
}

// The parser alone would only say that a command is required.
Result<> check_command_name(std::string_view word, const std::vector<Command>& commands) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (!contains(command.name, " ")) {
      names.push_back(command.name);
    }
  }
  if (word.starts_with('-') || std::ranges::count(names, word) != 0) {
    return {};
  }
  const auto nearest = nearest_words(word, names);
  return invalid("there is no command '{}'; {}", word,
                 nearest.empty() ? "`gpuvet --help` lists them"
                                 : "did you mean " + join(nearest, " or ") + "?");
}

Result<Exit> run(int argc, char** argv) {
  TRY(prepare_process(argv));
  CLI::App program(k_purpose, "gpuvet");
  program.set_version_flag("--version", fmt::format("gpuvet {}", program_version()));
  program.require_subcommand(1);
  const std::string_view first_word = argc > 1 ? argv[1] : "-";
  const auto commands = commands_for(first_word);
  TRY(check_command_name(first_word, commands));

  std::map<std::string, CLI::App*> parsers;
  for (const Command& command : commands) {
    const std::string group(before(command.name, " "));
    CLI::App* parent = group == command.name ? &program : parsers.at(group);
    CLI::App* parser = parsers[command.name] =
        parent->add_subcommand(std::string(after(command.name, " ").value_or(command.name)), command.summary);
    parser->group(parent == &program ? std::string(job_of(command.name)) : "Commands");
    parser->require_subcommand(command.run == nullptr ? 1 : 0);
    // Declaring every command's options would take longer than many commands do.
    if (command.run != nullptr && group == first_word) {
      std::ranges::for_each(options_of(command), [&](const Option& option) {
        declare(*parser, option, std::ranges::any_of(command.options, is_positional));
      });
    }
  }
  if (argc == 1) {
    std::fputs(program.help().c_str(), stderr);
    return Exit::usage;
  }
  try {
    program.parse(shielded_words(argc, argv));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    program.exit(request, text);
    TRY(print(text.str()));
    return Exit::ok;
  } catch (const CLI::ParseError& error) {
    // The stray words are then those of the server's command, which may hold a key.
    const auto is_serve = [](std::string_view word) { return before(word, "=") == "--serve"; };
    if (error.get_exit_code() == static_cast<int>(CLI::ExitCodes::ExtrasError) &&
        std::any_of(argv + 1, argv + argc, is_serve)) {
      return invalid("some words are not options of `gpuvet {}`; put the whole command of --serve in quotes",
                     first_word);
    }
    return invalid("{}; see `gpuvet {}--help`", replace_all(error.what(), k_shield, ""),
                   first_word.starts_with('-') ? "" : fmt::format("{} ", first_word));
  }
  const auto chosen = std::ranges::find_if(commands, [&](const Command& command) {
    return command.run != nullptr && parsers.at(command.name)->parsed();
  });
  return chosen->run(TRY(arguments_of(*parsers.at(chosen->name), *chosen)));
}

// Read from the words themselves, since the error may be that they cannot be parsed.
std::string_view format_asked_for(int argc, char** argv) {
  std::string_view format;
  for (int index = 1; index < argc && std::string_view(argv[index]) != "--"; ++index) {
    const std::string_view word = argv[index];
    if (word == "--format" && index + 1 < argc) {
      format = argv[index + 1];
    } else if (word.starts_with("--format=")) {
      format = *after(word, "=");
    }
  }
  return format;
}

// To Nagios, our status for an error would mean CRITICAL, and both engines read only stdout.
int status_after_error(int argc, char** argv, std::string_view message) {
  const auto answer = plugin_error(format_asked_for(argc, argv), message);
  if (!answer) {
    return static_cast<int>(Exit::usage);
  }
  std::fputs(answer->text.c_str(), stdout);
  return answer->status;
}

} // namespace
} // namespace gpuvet::cli

int main(int argc, char** argv) {
  using namespace gpuvet::cli;
  try {
    const auto outcome = run(argc, argv);
    if (outcome) {
      return static_cast<int>(*outcome);
    }
    tell(outcome.error().message);
    return status_after_error(argc, argv, outcome.error().message);
  } catch (const std::bad_alloc&) {
    std::fputs("gpuvet: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpuvet: internal error: %s\n", error.what());
  }
  return status_after_error(argc, argv, "gpuvet could not finish");
}
