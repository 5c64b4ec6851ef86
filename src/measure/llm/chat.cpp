#include "measure/llm/chat.hpp"

#include "base/json.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "measure/llm/prompts.hpp"

namespace gpuvet::probe {
namespace {

// Null where the object, or the key, is missing.
const Json& member(const Json& object, const char* key) {
  static const Json missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

std::string text_member(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

// Servers without a reasoning parser leave the model's thoughts in the answer.
void separate_thoughts(Reply& reply) {
  constexpr std::string_view closing = "</think>";
  if (contains(reply.text, closing) || trim(reply.text).starts_with("<think>")) {
    reply.reasoning += before(reply.text, closing);
    reply.text = std::string(after(reply.text, closing).value_or(""));
  }
}

std::string greedy_request(const std::string& model, const Json& input, std::uint64_t max_tokens) {
  Json request = {{"model", model}, {"temperature", 0},
                  {"seed", 1},      {"max_tokens", max_tokens},
                  {"stream", true}, {"stream_options", {{"include_usage", true}}}};
  request.update(input);
  return to_text(request);
}

// Some servers refuse a request only after they have opened the stream.
bool is_refusal_with(const Fault& fault, std::initializer_list<std::string_view> phrases) {
  return (fault.kind == Fault::Kind::http || fault.kind == Fault::Kind::stream) &&
         contains_any(to_lower(fault.detail), phrases);
}

} // namespace

std::string chat_request(const std::string& model, const std::string& prompt, std::uint64_t max_tokens) {
  return greedy_request(model, {{"messages", Json::array({{{"role", "user"}, {"content", prompt}}})}},
                        max_tokens);
}

std::string completion_request(const std::string& model, const std::string& prompt,
                               std::uint64_t max_tokens) {
  return greedy_request(model, {{"prompt", prompt}, {"stop", Json::array({k_next_question})}}, max_tokens);
}

bool means_no_chat(const Fault& fault) {
  return fault.status == 404 || fault.status == 405 || fault.status == 501 ||
         is_refusal_with(fault, {"chat template", "chat_template", "template not found", "not a chat model",
                                 "does not support chat"});
}

bool means_too_long(const Fault& fault) {
  return fault.status == 413 ||
         is_refusal_with(fault, {"context length", "context_length", "context size", "context window",
                                 "maximum context", "maximum model length", "max_model_len",
                                 "maximum allowed length", "max_new_tokens", "too long", "is too large"});
}

Result<std::vector<std::string>> parse_model_list(std::string_view body) {
  const Json list = parse_json(body).value_or(Json());
  // Ollama has null there until a model has been pulled.
  if (!list.contains("data") || !(list["data"].is_array() || list["data"].is_null())) {
    return invalid("/models did not answer with a list of models: {}", trim(body));
  }
  std::vector<std::string> ids;
  for (const Json& model : list["data"]) {
    if (auto id = text_member(model, "id"); !id.empty()) {
      ids.push_back(std::move(id));
    }
  }
  return ids;
}

std::string error_message(std::string_view body) {
  const Json document = parse_json(body).value_or(Json());
  for (auto text : {text_member(member(document, "error"), "message"), text_member(document, "error"),
                    text_member(document, "message"), text_member(document, "detail")}) {
    if (!text.empty()) {
      return text;
    }
  }
  return std::string(trim(body));
}

bool ChatStream::feed(std::string_view bytes, double at) {
  m_bytes += bytes.size();
  // A token takes a few hundred bytes on the wire.
  if (m_bytes > k_mib + m_max_tokens * 4 * k_kib) {
    break_off(fmt::format("the stream is endless: over {} for {}", format_size(m_bytes),
                          count_of(m_max_tokens, "token")));
  }
  if (!m_has_events && m_opening.size() < 16 * k_kib) {
    m_opening += bytes;
  }
  while (!m_reply.fault && !bytes.empty()) {
    const auto end = bytes.find('\n');
    m_line += bytes.substr(0, end);
    if (end == std::string_view::npos) {
      break;
    }
    read_line(trim(std::exchange(m_line, {})), at);
    bytes.remove_prefix(end + 1);
  }
  return !m_reply.fault;
}

void ChatStream::read_line(std::string_view line, double at) {
  if (line.starts_with("data:")) {
    m_has_events = true;
    m_data.append(line.substr(5)).push_back('\n');
  } else if (line.starts_with("error:")) { // older llama.cpp
    break_off("the server reported: " + error_message(line.substr(6)));
  } else if (line.empty()) {
    read_event(trim(std::exchange(m_data, {})), at);
  }
}

void ChatStream::read_event(std::string_view data, double at) {
  if (data.empty() || data == "[DONE]") {
    m_ended = m_ended || !data.empty();
    return;
  }
  const Json event = parse_json(data).value_or(Json());
  if (!event.is_object()) {
    break_off(fmt::format("an event is not a JSON object: {}", data));
    return;
  }
  if (!member(event, "error").is_null() || text_member(event, "object") == "error") {
    break_off("the server reported: " + error_message(data));
    return;
  }
  if (const Json& used = member(member(event, "usage"), "completion_tokens"); used.is_number_unsigned()) {
    m_reply.tokens = used;
  }
  if (const Json& read = member(member(event, "usage"), "prompt_tokens"); read.is_number_unsigned()) {
    m_reply.prompt_tokens = read;
  }
  const Json& choices = member(event, "choices");
  if (!choices.is_array() || choices.empty()) {
    return;
  }
  const Json& delta = member(choices[0], "delta");
  const auto text = delta.is_null() ? text_member(choices[0], "text") : text_member(delta, "content");
  // Some versions of vLLM send the same thoughts under both names.
  const auto newer = text_member(delta, "reasoning");
  const auto thoughts = newer.empty() ? text_member(delta, "reasoning_content") : newer;
  if (!text.empty() || !thoughts.empty()) {
    m_reply.first_token_ms = m_reply.first_token_ms.value_or(at);
    m_reply.text += text;
    m_reply.reasoning += thoughts;
    if (++m_chunks > 4 * m_max_tokens + 64) {
      break_off(
          fmt::format("the stream is endless: {} chunks for {}", m_chunks, count_of(m_max_tokens, "token")));
    }
  }
  // SGLang ends such a stream as if the model had finished.
  if (text_member(choices[0], "matched_stop") == "NaN happened" && !m_reply.fault) {
    m_reply.fault = Fault{Fault::Kind::nan, "the stream ended with \"NaN happened\""};
  }
  if (const auto reason = text_member(choices[0], "finish_reason"); reason == "abort" || reason == "error") {
    break_off("the server gave up on the request, with finish_reason " + reason);
  } else if (!reason.empty()) {
    m_ended = true;
    m_reply.truncated = reason == "length";
  }
}

void ChatStream::break_off(std::string detail) {
  if (!m_reply.fault) {
    m_reply.fault = Fault{Fault::Kind::stream, std::move(detail)};
  }
}

Reply ChatStream::finish(std::optional<Fault> transport, double at) && {
  if (!m_reply.fault) {
    m_reply.fault = std::move(transport);
  }
  // A last event may lack its blank line. Half an event is a cut.
  if (const auto rest = trim(m_line); rest.ends_with('}') || rest.ends_with("[DONE]") || rest.empty()) {
    feed("\n\n", at);
  }
  if (!m_has_events) {
    break_off(fmt::format("the answer is not an event stream: {}", trim(m_opening)));
  } else if (!m_ended) {
    break_off(fmt::format("the stream was cut after {}, before its end mark", count_of(m_chunks, "chunk")));
  }
  m_reply.tokens_estimated = m_reply.tokens == 0 && m_chunks != 0;
  m_reply.tokens = m_reply.tokens_estimated ? m_chunks : m_reply.tokens;
  m_reply.total_ms = at;
  separate_thoughts(m_reply);
  return std::move(m_reply);
}

} // namespace gpuvet::probe
