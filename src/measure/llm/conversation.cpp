#include "measure/llm/conversation.hpp"

#include "base/text.hpp"
#include "measure/llm/chat.hpp"
#include "measure/llm/secrets.hpp"
#include "model/privacy/credentials.hpp"

namespace gpuvet::probe {
namespace {

constexpr std::size_t k_longest_detail = 400;
constexpr std::size_t k_longest_model_list = 4 * k_mib;

} // namespace

// A server may echo the key. A very short key is left in, because it also occurs in ordinary text.
std::string Conversation::without_key(const std::string& text, std::size_t shortest_key) const {
  return without_secrets(without_secrets(text, {m_plan.endpoint.api_key}, shortest_key), m_plan.secrets,
                         shortest_key);
}

bool Conversation::has_ended() const {
  return m_plan.has_ended && m_plan.has_ended();
}

std::optional<Fault> Conversation::tidy(std::optional<Fault> fault) const {
  if (fault) {
    fault->detail = printable(replace_all(without_credentials(without_key(fault->detail, 1)), "\n", " ")
                                  .substr(0, k_longest_detail));
  }
  return fault;
}

std::vector<Reply> Conversation::chat(const std::vector<std::string>& prompts, std::uint64_t max_tokens,
                                      Duration timeout) {
  std::vector<ChatStream> streams(prompts.size(), ChatStream(max_tokens));
  std::vector<Reply> replies;
  std::vector<Exchange> exchanges;
  for (ChatStream& stream : streams) {
    const auto finish = [&](std::optional<Fault> fault, double at) {
      Reply& reply = replies.emplace_back(std::move(stream).finish(std::move(fault), at));
      reply.fault = tidy(reply.fault);
      reply.text = without_key(reply.text);
      reply.reasoning = without_key(reply.reasoning);
      m_stalled = m_stalled || (reply.fault && (reply.fault->kind == Fault::Kind::timeout || has_ended()));
      m_parent.send("");
      return !m_stalled;
    };
    const auto request = m_run.fit.completions ? completion_request : chat_request;
    exchanges.push_back({m_run.fit.completions ? "/completions" : "/chat/completions",
                         request(m_model, prompts[exchanges.size()], max_tokens), timeout,
                         std::bind_front(&ChatStream::feed, &stream), finish});
  }
  m_client.perform(exchanges, m_plan.workload.concurrency);
  return replies;
}

std::optional<Fault> Conversation::choose_model(const std::vector<std::string>& served) {
  if (served.empty()) {
    return Fault{Fault::Kind::model, "the server lists no model"};
  }
  const auto listing = "the server lists " + join_some(served, 8);
  if (m_plan.model.empty() && served.size() > 1) {
    return Fault{Fault::Kind::model_choice, listing};
  }
  m_model = m_plan.model.empty() ? served.front() : m_plan.model;
  // Ollama lists a name with its default tag.
  if (std::ranges::count(served, m_model) + std::ranges::count(served, m_model + ":latest") == 0) {
    return Fault{Fault::Kind::model, listing};
  }
  m_run.model = without_key(m_model);
  return std::nullopt;
}

std::optional<Fault> Conversation::find_model(Duration timeout) {
  std::string body;
  std::optional<Fault> fault;
  const auto receive = [&](std::string_view bytes, double) {
    return body.append(bytes).size() <= k_longest_model_list;
  };
  const auto finish = [&](std::optional<Fault> outcome, double) {
    fault = std::move(outcome);
    return true;
  };
  m_client.perform({{"/models", "", timeout, receive, finish}}, 1);
  if (fault) {
    return tidy(fault);
  }
  const auto served = parse_model_list(body);
  return tidy(served ? choose_model(*served) : Fault{Fault::Kind::http, served.error().message, 200});
}

} // namespace gpuvet::probe
