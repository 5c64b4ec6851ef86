#pragma once

#include "model/probe/run.hpp"

namespace gpuvet::probe {

// Reads what a server prints, in bounded memory, and keeps nothing that holds a secret.
class ServerOutput {
public:
  explicit ServerOutput(std::vector<std::string> secrets) : m_secrets(std::move(secrets)) {}

  void feed(std::string_view bytes);
  // Fills in its messages and its last lines.
  void add_to(Launch& launch);

private:
  void end_line();
  std::string masked(std::string line) const;

  std::vector<std::string> m_secrets;
  std::string m_line;
  messages::Sightings m_messages;
  std::vector<std::string> m_last_lines;
};

} // namespace gpuvet::probe
