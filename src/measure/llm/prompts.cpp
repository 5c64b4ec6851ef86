#include "measure/llm/prompts.hpp"

#include <fmt/format.h>

namespace gpuvet::probe {
namespace {

// The answer is at the start, so it must survive the whole prefill, which is when GPUs exchange the most.
Question long_question(std::uint64_t words) {
  constexpr std::array people{"baker", "pilot", "farmer", "doctor", "sailor", "painter", "teacher"};
  constexpr std::array deeds{"carried", "found", "sold", "repaired", "borrowed"};
  constexpr std::array things{"ladder", "basket", "lamp", "table", "clock", "boat", "coat", "map", "drum"};
  constexpr std::array places{"river", "market", "station", "bridge"};
  constexpr std::uint64_t words_in_sentence = 8;
  std::string prompt = "The name of the ship is Marigold. Remember it.\n";
  for (std::uint64_t i = 0; i < words / words_in_sentence; ++i) {
    prompt +=
        fmt::format("The {} {} a {} near the {}. ", people.at(i % people.size()), deeds.at(i % deeds.size()),
                    things.at(i % things.size()), places.at(i % places.size()));
  }
  return {prompt + "\nWhat is the name of the ship? Answer with one word.", "Marigold"};
}

} // namespace

std::vector<NamedQuestion> questions_of(const Workload& workload) {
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
  questions.push_back({"long", long_question(workload.long_words)});
  return questions;
}

std::string timed_prompt(std::uint64_t number) {
  constexpr std::array subjects{"lighthouses", "bread", "glaciers", "railways",
                                "honey bees",  "paper", "tides"};
  return fmt::format("{}. Write a long essay in plain prose about {}.", number,
                     subjects.at(number % subjects.size()));
}

} // namespace gpuvet::probe
