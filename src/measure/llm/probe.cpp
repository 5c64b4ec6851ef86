#include "measure/llm/probe.hpp"

#include "base/dates.hpp"
#include "base/text.hpp"
#include "base/worker.hpp"
#include "input/probe/run_json.hpp"
#include "measure/llm/chat.hpp"
#include "measure/llm/conversation.hpp"
#include "measure/llm/prompts.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>
#include <csignal>
#include <thread>

namespace gpuvet::probe {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration k_poll_pause{200};
constexpr Duration k_longest_pause{5000};
constexpr int k_too_many_requests = 429;
constexpr std::uint64_t k_fewest_tokens = 8;
constexpr std::uint64_t k_fewest_words = 20;
// A worker's message is one of these letters and its text. An empty one only shows that it is alive.
constexpr char k_progress = 'P', k_state = 'S';

double seconds_since(Clock::time_point start) {
  return static_cast<double>(std::chrono::ceil<std::chrono::microseconds>(Clock::now() - start).count()) /
         1e6;
}

// What a server, or a gateway before it, does while the model loads.
bool may_be_starting(const Fault& fault) {
  return fault.kind == Fault::Kind::unreachable || fault.status == k_too_many_requests ||
         (fault.status >= 502 && fault.status <= 504);
}

// Asking often could keep a rate limiter shut.
Duration next_pause(const Fault& fault, Duration last) {
  return fault.status == k_too_many_requests ? std::clamp(2 * last, k_poll_pause, k_longest_pause)
                                             : k_poll_pause;
}

bool is_too_long(const Reply& reply) {
  return reply.fault && means_too_long(*reply.fault);
}

void prepare_probe_worker() {
  std::signal(SIGPIPE, SIG_IGN);
  ::unsetenv("SSLKEYLOGFILE"); // It would put on disk what decrypts the API key.
}

class Prober {
public:
  Prober(const ProbePlan& plan, Run run, const Curl& curl, const Channel& parent)
      : m_plan(plan), m_run(std::move(run)), m_server(plan, m_run, curl, parent), m_parent(parent) {}

  void run() {
    if (await_readiness() && ask_questions()) {
      time_requests();
    }
    report();
  }

private:
  void report() const { m_parent.send(k_state + to_text(run_json(m_run))); }
  void say(const std::string& text) const { m_parent.send(k_progress + text); }

  std::optional<Fault> greet(Duration timeout) {
    const auto attempt = [&] { return m_server.chat({"Say hello."}, 1, timeout).front().fault; };
    auto fault = attempt();
    if (fault && !m_run.fit.completions && means_no_chat(*fault)) {
      m_run.fit.completions = true;
      // Where both routes are missing, the usual one is reported.
      if (auto second = attempt(); !second || !means_no_chat(*second)) {
        return second;
      }
      m_run.fit.completions = false;
    }
    return fault;
  }

  // Ready means that it has produced a token: some servers list a model long before they have loaded it.
  bool await_readiness() {
    const auto start = Clock::now();
    const auto left = [&] { return std::chrono::ceil<Duration>(start + m_plan.wait - Clock::now()); };
    for (Duration pause{};;) {
      auto fault = m_server.find_model(std::max(left(), std::min(m_plan.timeout, Duration(1000))));
      if (!fault) {
        fault = greet(std::max(left(), m_plan.timeout));
      }
      if (!fault) {
        m_run.ready_seconds = seconds_since(start);
        return true;
      }
      if (!may_be_starting(*fault) || left() <= k_poll_pause || m_server.has_ended()) {
        m_run.obstacle = fault;
        return false;
      }
      m_parent.send("");
      if (pause == Duration() && !m_plan.has_ended) {
        say(fmt::format("waiting up to {} for the server: {}", format_duration(m_plan.wait), fault->detail));
      }
      pause = next_pause(*fault, pause);
      std::this_thread::sleep_for(std::min(pause, left() - k_poll_pause / 2));
    }
  }

  // Nothing is timed yet, so a rate limiter is waited out.
  Reply ask(const Question& question, std::uint64_t tokens) {
    const auto end = Clock::now() + m_plan.timeout;
    const auto prompt = m_run.fit.completions ? as_text_to_continue(question.prompt) : question.prompt;
    for (Duration pause{};; std::this_thread::sleep_for(pause)) {
      Reply reply = m_server.chat({prompt}, tokens, m_plan.timeout).front();
      pause = reply.fault ? next_pause(*reply.fault, pause) : pause;
      if (!reply.fault || reply.fault->status != k_too_many_requests || Clock::now() + pause > end) {
        return reply;
      }
    }
  }

  std::uint64_t answer_tokens() const {
    return m_run.fit.answer_tokens.value_or(m_run.fit.completions ? k_continuation_tokens : k_answer_tokens);
  }

  // vLLM and SGLang count the longest answer against the context, before they have any of it.
  Reply ask_short(const Question& question) {
    Reply reply = ask(question, answer_tokens());
    while (is_too_long(reply) && answer_tokens() > k_fewest_tokens) {
      m_run.fit.answer_tokens = answer_tokens() / 2;
      reply = ask(question, answer_tokens());
    }
    return reply;
  }

  Answer ask_long() {
    std::uint64_t words = m_plan.workload.long_words;
    for (std::uint64_t tokens = answer_tokens();;) {
      const Question question = long_question(words);
      Reply reply = ask(question, tokens);
      // Ollama drops the start of such a prompt, and says nothing. No tokenizer has fewer tokens than words.
      const bool was_cut = !reply.fault && reply.prompt_tokens != 0 && reply.prompt_tokens < words &&
                           !contains(to_lower(reply.text), to_lower(question.expect));
      const auto fewer = m_plan.long_words_stated ? words : std::max(words * 2 / 3, k_fewest_words);
      const auto least = std::max(fewer == words ? 0 : tokens * 2 / 3, k_fewest_tokens);
      const auto shorter = was_cut ? tokens : least;
      if ((!is_too_long(reply) && !was_cut) || (fewer == words && shorter == tokens)) {
        return {"long", question.expect, std::move(reply)};
      }
      if (fewer != words) {
        m_run.fit.long_words = fewer;
      }
      words = fewer;
      tokens = shorter;
    }
  }

  // One at a time, since batching changes the arithmetic and with it the wording.
  bool ask_questions() {
    say(fmt::format("{} is ready; checking its answers", m_run.model));
    for (const auto& [name, question] : short_questions(m_plan.workload)) {
      m_run.answers.push_back({name, question.expect, ask_short(question)});
      if (m_run.answers.back().reply.fault) {
        return false;
      }
    }
    m_run.answers.push_back(ask_long());
    report();
    return !m_run.answers.back().reply.fault;
  }

  std::uint64_t timed_tokens() const { return m_run.fit.max_tokens.value_or(m_plan.workload.max_tokens); }

  Round timed_round(std::uint64_t requests) {
    std::vector<std::string> prompts(requests);
    std::ranges::generate(prompts, [&] { return timed_prompt(++m_prompts_sent, m_run.fit.completions); });
    const auto start = Clock::now();
    auto replies = m_server.chat(prompts, timed_tokens(), m_plan.timeout);
    return {seconds_since(start), std::move(replies)};
  }

  void time_requests() {
    const Workload& workload = m_plan.workload;
    say(fmt::format("timing {} requests, {} at a time", workload.requests, workload.concurrency));
    // The warm-up opens the connections and lets the server meet this batch size. If it fails, the server is
    // not warm, and the timed rounds will show whether that lasts.
    Round warm_up = timed_round(2 * workload.concurrency);
    while (std::ranges::any_of(warm_up.replies, is_too_long) && !m_plan.max_tokens_stated &&
           timed_tokens() > k_fewest_tokens) {
      m_run.fit.max_tokens = timed_tokens() / 2;
      warm_up = timed_round(2 * workload.concurrency);
    }
    for (const Reply& reply : warm_up.replies) {
      const auto is = [&](Fault::Kind kind) { return reply.fault && reply.fault->kind == kind; };
      if (is(Fault::Kind::timeout) || is(Fault::Kind::nan) ||
          (reply.fault && m_server.has_stalled() && !m_run.obstacle)) {
        m_run.obstacle = reply.fault;
      }
    }
    for (std::uint64_t round = 0; round < k_rounds && !m_server.has_stalled(); ++round) {
      m_run.rounds.push_back(timed_round((workload.requests + round) / k_rounds));
    }
  }

  const ProbePlan& m_plan;
  Run m_run;
  Conversation m_server;
  const Channel& m_parent;
  std::uint64_t m_prompts_sent = 0;
};

} // namespace

bool is_address_taken(const ProbePlan& plan) {
  const Duration patience = std::min(plan.timeout, k_longest_pause);
  const auto work = [&](const Channel& parent) {
    prepare_probe_worker();
    const auto finish = [&](const std::optional<Fault>& fault, double) {
      if (!fault || (fault->kind != Fault::Kind::unreachable && fault->kind != Fault::Kind::client &&
                     fault->status != 502)) {
        parent.send("");
      }
      return true;
    };
    // Whoever that is has no claim to the key.
    if (const auto curl = Curl::load()) {
      HttpClient(*curl, {.url = plan.endpoint.url, .ca_file = plan.endpoint.ca_file})
          .perform({{"/models", "", patience, [](std::string_view, double) { return false; }, finish}}, 1);
    }
  };
  bool is_taken = false;
  std::ignore =
      run_worker({.total = patience + k_longest_pause}, work, [&](std::string_view) { is_taken = true; });
  return is_taken;
}

Run run_probe(const ProbePlan& plan, const std::function<void(std::string_view)>& progress) {
  Run run{without_credentials(plan.endpoint.url), format_time(std::chrono::system_clock::now()), plan.model,
          plan.workload, plan.deployment};
  const auto work = [&](const Channel& parent) {
    prepare_probe_worker();
    const auto curl = Curl::load();
    if (curl) {
      Prober(plan, run, *curl, parent).run();
    } else {
      run.obstacle = Fault{Fault::Kind::client, curl.error().message};
      parent.send(k_state + to_text(run_json(run)));
    }
  };
  Result<Run> latest = run;
  const auto receive = [&](std::string_view message) {
    if (message.starts_with(k_progress)) {
      progress(message.substr(1));
    } else if (message.starts_with(k_state)) {
      latest = parse_run(message.substr(1));
    }
  };
  // Every request has a deadline of its own. This one is for a resolver or a library that ignores it.
  const Duration silence = plan.wait + plan.timeout + std::chrono::seconds(10);
  const auto outcome = run_worker({.total = std::chrono::hours(24 * 366), .silence = silence}, work, receive);
  run = latest.value_or(run);
  if ((!outcome || !latest) && !run.obstacle) {
    run.obstacle = Fault{Fault::Kind::client, (outcome ? latest.error() : outcome.error()).message};
  }
  return run;
}

} // namespace gpuvet::probe
