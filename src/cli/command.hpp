#pragma once

#include "base/result.hpp"
#include "base/units.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet::cli {

enum class Exit {
  ok = 0,
  failed = 1,
  usage = 2,
  undecided = 3,
  pending = 4,
  partly_changed = 5,
};

// Commands describe their options as data, so that only main.cpp pays for compiling the argument parser.
struct Option {
  std::string name;  // "--from", "-o,--output", or "PATH" for a positional argument
  std::string value; // what help calls the value; empty for a flag
  std::string help;
  bool repeatable = false;
  bool required = false;
  std::vector<std::string> choices;

  // What Arguments knows it by: the last of its names.
  std::string key() const { return name.substr(name.rfind(',') + 1); }
};

using Options = std::vector<Option>;

Options operator+(Options first, const Options& second);

class Arguments {
public:
  explicit Arguments(std::map<std::string, std::vector<std::string>> values) : m_values(std::move(values)) {}

  bool has(const std::string& key) const { return m_values.contains(key); }
  std::vector<std::string> all(const std::string& key) const;
  std::string text(const std::string& key, const std::string& fallback = {}) const;
  Result<Duration> duration(const std::string& key, Duration fallback) const;
  Result<std::uint64_t> number(const std::string& key, std::uint64_t fallback) const;

  // The same, with a flag that the command implies.
  Arguments with(const std::string& flag) const {
    Arguments wider = *this;
    wider.m_values.try_emplace(flag);
    return wider;
  }

  std::string format() const { return text("--format", "text"); }

private:
  std::map<std::string, std::vector<std::string>> m_values;
};

struct Command {
  std::string name; // "mig list" is `list` under `mig`
  std::string summary;
  Options options;
  // An error ends the program with its message and Exit::usage. Null for a command that only groups others.
  Result<Exit> (*run)(const Arguments&) = nullptr;
  std::vector<std::string> formats{"text", "json"};
};

// Every command, in the order of the help page.
std::vector<Command> all_commands();
// The heading under which the help page lists a command.
std::string_view job_of(std::string_view name);
// The command that starts with this word and those under it, or else every command. Cheaper than making all.
std::vector<Command> commands_for(std::string_view first_word);

} // namespace gpuvet::cli
