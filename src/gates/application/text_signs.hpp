#pragma once

#include <string_view>

namespace gpuvet::application {

// Counts of what writing has, in any language, and of what tokens drawn at random have.
struct TextSigns {
  double characters = 0;
  double words = 0;

  // Order
  double repeats = 0; // runs of four characters that came before
  double repeated_words = 0;
  double short_words = 0;   // of up to three small letters, between blanks
  double linking_words = 0; // English ones, such as "the" and "of"
  double pauses = 0;        // commas and full stops, where they belong
  double closed_brackets = 0;
  double lines = 0;
  double numbers = 0;

  // Disorder
  double scripts = 0;        // beyond the first
  double script_changes = 0; // with no punctuation between
  double case_changes = 0;   // from one word to the next, inside a sentence
  double stray_brackets = 0;
  double english_endings = 0; // such as -ing and -ed, in a text that lacks English linking words
  double clusters = 0;        // four consonants in a row
  double broken = 0;          // replacement characters
  double foreign_letters = 0; // all but ASCII's
};

TextSigns signs_of(std::string_view text);

} // namespace gpuvet::application
