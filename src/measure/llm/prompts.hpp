// What the probe asks. A change of the short or the timed prompts needs a new Workload::prompts, since
// baselines depend on them.
#pragma once

#include "model/probe/run.hpp"

namespace gpuvet::probe {

// Room for a reasoning model to think before it answers.
constexpr std::uint64_t k_answer_tokens = 512;
// A model without chat answers at once, and then goes on to make up questions of its own.
constexpr std::uint64_t k_continuation_tokens = 32;
constexpr const char* k_next_question = "\nQuestion:";

struct NamedQuestion {
  std::string name;
  Question question;
};

std::vector<NamedQuestion> short_questions(const Workload& workload);
// It differs from its first line on at every call, so that no prefix cache can spare the server its prefill.
Question long_question(std::uint64_t words);
// The form in which a model without chat answers a question.
std::string as_text_to_continue(const std::string& question);
// Asks for more text than the token limit allows. The number comes first, so that no two share a cached
// prefix.
std::string timed_prompt(std::uint64_t number, bool to_continue);

} // namespace gpuvet::probe
