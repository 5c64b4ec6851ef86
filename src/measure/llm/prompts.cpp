#include "measure/llm/prompts.hpp"

#include <fmt/format.h>

#include <random>

namespace gpuvet::probe {

// The answer is at the start, so it must survive the whole prefill, which is when GPUs exchange the most.
Question long_question(std::uint64_t words) {
  constexpr std::array people{"baker", "pilot", "farmer", "doctor", "sailor", "painter", "teacher"};
  constexpr std::array deeds{"carried", "found", "sold", "repaired", "borrowed"};
  constexpr std::array things{"ladder", "basket", "lamp", "table", "clock", "boat", "coat", "map", "drum"};
  constexpr std::array places{"river", "market", "station", "bridge"};
  constexpr std::uint64_t words_in_sentence = 8;
  // The sentences vary too, since llama.cpp can reuse a cached passage from the middle of a prompt.
  std::minstd_rand draw(std::random_device{}());
  const auto any_of = [&](const auto& choices) { return choices.at(draw() % choices.size()); };
  auto prompt = fmt::format("Log {:010}:\nThe name of the ship is Marigold. Remember it.\n", draw());
  for (std::uint64_t i = 0; i < words / words_in_sentence; ++i) {
    prompt += fmt::format("The {} {} a {} near the {}. ", any_of(people), any_of(deeds), any_of(things),
                          any_of(places));
  }
  return {prompt + "\nWhat is the name of the ship? Answer with one word.", "Marigold"};
}

std::vector<NamedQuestion> short_questions(const Workload& workload) {
  std::vector<NamedQuestion> questions;
  questions.reserve(workload.questions.size());
  for (const Question& question : workload.questions) {
    questions.push_back({fmt::format("question {}", questions.size() + 1), question});
  }
  if (questions.empty()) {
    questions = {{"capital", {"What is the capital of France? Answer with one word.", "Paris"}},
                 {"sum", {"What is 17 + 25? Answer with the number alone, in digits.", "42"}},
                 {"colour", {"What colour is a ripe banana? Answer with one word.", "yellow"}}};
  }
  return questions;
}

std::string as_text_to_continue(const std::string& question) {
  return fmt::format("Question: What is the opposite of hot?\nAnswer: Cold\n{} {}\nAnswer:", k_next_question,
                     question);
}

std::string timed_prompt(std::uint64_t number, bool to_continue) {
  constexpr std::array subjects{"lighthouses", "bread", "glaciers", "railways",
                                "honey bees",  "paper", "tides"};
  const char* subject = subjects.at(number % subjects.size());
  const auto task = fmt::format("{}. Write a long essay in plain prose about {}.", number, subject);
  // After a whole sentence, such a model may well take the text to be at its end.
  return to_continue ? fmt::format("{}\n\nThe story of {} begins", task, subject) : task;
}

} // namespace gpuvet::probe
