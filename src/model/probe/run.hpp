// What was asked of a model server, and what came back. It is saved as it is, and judged afterwards.
#pragma once

#include "model/messages/sighting.hpp"

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gpuvet::probe {

// Timed requests run in this many rounds, and how the rounds differ is the spread.
constexpr std::uint64_t k_rounds = 5;

struct Question {
  std::string prompt;
  std::string expect; // a right answer contains this word or phrase, in any case

  bool operator==(const Question&) const = default;
};

// Two runs compare only when these are equal.
struct Workload {
  std::uint64_t prompts = 1; // the edition of the built-in prompts
  std::uint64_t concurrency = 4;
  std::uint64_t requests = 40;
  std::uint64_t max_tokens = 64;
  std::uint64_t long_words = 1000;
  std::vector<Question> questions; // in place of the built-in short ones
};

// How the workload was cut down to what the model can do.
struct Fit {
  bool completions = false; // It has no chat, so it was given text to continue.
  // Each is set where the context was too short for more.
  std::optional<std::uint64_t> long_words;
  std::optional<std::uint64_t> answer_tokens;
  std::optional<std::uint64_t> max_tokens;

  bool operator==(const Fit&) const = default;
};

// A number of the workload, by its name in profiles and saved runs.
struct WorkloadField {
  std::string_view name;
  std::uint64_t Workload::* value;
  std::uint64_t least;
  std::uint64_t most;
};

inline constexpr std::array k_settings{WorkloadField{"concurrency", &Workload::concurrency, 1, 512},
                                       WorkloadField{"requests", &Workload::requests, k_rounds, 10'000},
                                       WorkloadField{"max_tokens", &Workload::max_tokens, 1, 4096},
                                       WorkloadField{"long_words", &Workload::long_words, 20, 1'000'000}};

// What the API does not tell, as the operator stated it. Empty is unknown.
struct Deployment {
  std::string model_revision;
  std::string image_digest;
  std::string parallelism;
  std::string label;
};

inline constexpr std::array k_deployment_fields{std::pair{"model_revision", &Deployment::model_revision},
                                                std::pair{"image_digest", &Deployment::image_digest},
                                                std::pair{"parallelism", &Deployment::parallelism},
                                                std::pair{"label", &Deployment::label}};

struct Fault {
  enum class Kind {
    client,       // gpuvet could not ask
    unreachable,  // no connection
    tls,          // no trusted connection
    timeout,      // no complete answer in time
    http,         // a status other than 200
    stream,       // cut, endless or malformed
    model,        // the wanted model is not served
    model_choice, // several are, and none was named
    nan,          // the server says that the model computed NaN
    held_back,    // the server was not started, since the GPU tests hung or were declined
  };

  Kind kind = Kind::client;
  std::string detail;
  int status = 0; // HTTP's
};

struct Reply {
  std::optional<Fault> fault;
  std::string text;
  std::string reasoning;
  bool truncated = false; // It ran into the token limit.
  std::uint64_t tokens = 0;
  bool tokens_estimated = false; // The server reported no usage, so each chunk counts as one.
  std::optional<double> first_token_ms;
  double total_ms = 0;
  std::uint64_t prompt_tokens = 0; // Only the probe itself uses it, so it is not saved.
};

struct Answer {
  std::string name; // "capital", "long", "question 1"
  std::string expect;
  Reply reply;
};

struct Round {
  double seconds = 0;
  std::vector<Reply> replies;
};

// What became of a server that gpuvet started. Its command is not kept, since it may hold a key.
struct Launch {
  std::optional<int> exit_status;      // as a shell gives it, if the server ended by itself
  bool killed = false;                 // It did not end on SIGTERM.
  std::vector<std::string> survivors;  // as "name (pid)"
  bool still_answers = false;          // Something answered at its address after it had ended.
  bool p2p_off = false;                // Each of its processes had P2P turned off.
  messages::Sightings messages;        // in its output
  std::vector<std::string> last_lines; // of its output, if it ended by itself or never became ready
};

struct Run {
  std::string url;
  std::string started; // UTC
  std::string model;
  Workload workload;
  Deployment deployment;

  std::optional<Fault> obstacle; // why the run did not get to its end, where no reply tells
  std::optional<double> ready_seconds;
  std::vector<Answer> answers;
  std::vector<Round> rounds;
  Fit fit;
  std::optional<Launch> launch;
  std::shared_ptr<const Run> control; // the same again, with P2P off

  bool is_complete() const { return !obstacle && rounds.size() == k_rounds; }
  bool is_timed_like(const Run& other) const {
    return fit.completions == other.fit.completions && fit.max_tokens == other.fit.max_tokens;
  }
  std::vector<const Reply*> timed_replies() const;
};

} // namespace gpuvet::probe
