// The messages of the OpenAI API, as vLLM, SGLang, llama.cpp and Ollama speak it. No I/O.
#pragma once

#include "base/result.hpp"
#include "model/probe/run.hpp"

namespace gpuvet::probe {

// Both are greedy and streamed, with standard fields only.
std::string chat_request(const std::string& model, const std::string& prompt, std::uint64_t max_tokens);
std::string completion_request(const std::string& model, const std::string& prompt, std::uint64_t max_tokens);
// The server has no route for chat, or the model has no template for it.
bool means_no_chat(const Fault& fault);
// The prompt and the answer do not fit the model's context.
bool means_too_long(const Fault& fault);
Result<std::vector<std::string>> parse_model_list(std::string_view body);
// The message in the body of an error, or else that body.
std::string error_message(std::string_view body);

// Puts a reply together from server-sent events, however the network has cut them up.
class ChatStream {
public:
  explicit ChatStream(std::uint64_t max_tokens) : m_max_tokens(max_tokens) {}

  // False once the stream has gone wrong, and reading on is pointless.
  bool feed(std::string_view bytes, double at);
  Reply finish(std::optional<Fault> transport, double at) &&;

private:
  void read_line(std::string_view line, double at);
  void read_event(std::string_view data, double at);
  void break_off(std::string detail);

  std::uint64_t m_max_tokens;
  Reply m_reply;
  std::string m_line;
  std::string m_data;
  std::string m_opening; // to show what came in place of events
  std::uint64_t m_bytes = 0;
  std::uint64_t m_chunks = 0;
  bool m_has_events = false;
  bool m_ended = false;
};

} // namespace gpuvet::probe
