#pragma once

#include "base/worker.hpp"
#include "measure/llm/http.hpp"
#include "measure/llm/probe.hpp"

namespace gpuvet::probe {

// The requests of one run. Nothing that it returns holds a key.
class Conversation {
public:
  // It names the model in `run`, and takes the route from its fit. `parent` hears of each reply.
  Conversation(const ProbePlan& plan, Run& run, const Curl& curl, const Channel& parent)
      : m_plan(plan), m_run(run), m_client(curl, plan.endpoint), m_parent(parent) {}

  std::optional<Fault> find_model(Duration timeout);
  // The replies in the order in which they ended. Once it has stalled, nothing more is sent.
  std::vector<Reply> chat(const std::vector<std::string>& prompts, std::uint64_t max_tokens,
                          Duration timeout);

  bool has_ended() const;
  // A request has timed out, or the server has ended.
  bool has_stalled() const { return m_stalled; }

private:
  std::string without_key(const std::string& text, std::size_t shortest_key = 8) const;
  std::optional<Fault> tidy(std::optional<Fault> fault) const;
  std::optional<Fault> choose_model(const std::vector<std::string>& served);

  const ProbePlan& m_plan;
  Run& m_run;
  HttpClient m_client;
  const Channel& m_parent;
  std::string m_model;
  bool m_stalled = false;
};

} // namespace gpuvet::probe
