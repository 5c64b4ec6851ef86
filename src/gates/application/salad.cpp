#include "gates/application/salad.hpp"

#include "gates/application/text_signs.hpp"

#include <cmath>

namespace gpuvet::application {
namespace {

struct SignWeight {
  double TextSigns::* count;
  double weight;
};

// No single sign tells a salad from code, a table or a foreign language, so they are weighed together. This
// is a logistic regression on the logarithm of one more than each count. docs/verification.md has its samples
// and errors.
constexpr SignWeight k_sign_weights[] = {
    {&TextSigns::characters, 1.6},      {&TextSigns::words, 3.4},
    {&TextSigns::repeats, -2.0},        {&TextSigns::repeated_words, -0.5},
    {&TextSigns::short_words, -0.9},    {&TextSigns::linking_words, -0.1},
    {&TextSigns::pauses, -3.8},         {&TextSigns::closed_brackets, -2.4},
    {&TextSigns::lines, -4.8},          {&TextSigns::numbers, 0.5},
    {&TextSigns::scripts, 4.6},         {&TextSigns::script_changes, 4.3},
    {&TextSigns::case_changes, 1.8},    {&TextSigns::stray_brackets, 3.7},
    {&TextSigns::english_endings, 2.7}, {&TextSigns::clusters, 1.5},
    {&TextSigns::broken, 6.3},          {&TextSigns::foreign_letters, -2.5},
};
constexpr double k_salad_bias = -15.6;
constexpr double k_certain_score = 3;
// Fewer bytes show too little, and more would cost time and add nothing.
constexpr std::size_t k_shortest_salad = 40;
constexpr std::size_t k_longest_salad = 2000;
// A reply can also begin well, and fall apart on its way.
constexpr std::size_t k_ending_length = 300;

double salad_score(std::string_view text) {
  const TextSigns signs = signs_of(text.substr(0, k_longest_salad));
  double score = k_salad_bias;
  for (const auto& [count, weight] : k_sign_weights) {
    score += weight * std::log1p(signs.*count);
  }
  return score;
}

// Whole words drawn at random leave no seams, but they never make a sentence.
bool is_string_of_words(std::string_view text) {
  const TextSigns signs = signs_of(text.substr(0, k_longest_salad));
  return signs.words >= 40 && signs.lines == 1 &&
         signs.pauses + signs.foreign_letters + signs.closed_brackets == 0 &&
         8 * signs.numbers < signs.words && 3 * signs.short_words < signs.words &&
         16 * signs.linking_words < signs.words;
}

} // namespace

bool is_salad(std::string_view text, Proof proof) {
  if (text.size() < k_shortest_salad) {
    return false;
  }
  if (salad_score(text) > (proof == Proof::certain ? k_certain_score : 0) ||
      (proof == Proof::likely && is_string_of_words(text))) {
    return true;
  }
  // An ending starts in the middle of some sentence or bracket, so it needs more proof.
  const auto ending =
      text.size() > k_ending_length ? text.find(' ', text.size() - k_ending_length) : text.size();
  return ending < text.size() && salad_score(text.substr(ending)) > 2 * k_certain_score;
}

} // namespace gpuvet::application
