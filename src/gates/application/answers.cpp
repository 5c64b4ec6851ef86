// HTTP 200 proves nothing: a server whose GPUs exchange wrong data still answers, with the wrong text.

#include "base/text.hpp"
#include "gates/application/answer_text.hpp"
#include "gates/application/rules.hpp"

#include <algorithm>
#include <set>

namespace gpuvet::application {
namespace {

// Greedy decoding can flip at a near tie, and the longer the text, the likelier that is.
constexpr std::size_t k_stable_opening = 80;

enum class Grade { right, wrong, unfinished };

Grade grade_of(const probe::Answer& answer) {
  if (has_phrase(spoken_text(answer.reply), answer.expect)) {
    return Grade::right;
  }
  return answer.reply.truncated && trim(answer.reply.text).empty() ? Grade::unfinished : Grade::wrong;
}

std::string describe(const probe::Answer& answer) {
  return fmt::format("{}: expected {}, got {}", answer.name, excerpt(answer.expect),
                     excerpt(spoken_text(answer.reply)));
}

// The answers that share one verdict.
struct Verdicts {
  Severity severity;
  std::string_view summary;
  std::string_view expected;
  std::string_view advice;
  std::vector<std::string> lines;

  void report(std::size_t asked, Findings& findings) const {
    if (!lines.empty()) {
      findings.push_back({.id = "llm-answer",
                          .severity = severity,
                          .summary = std::string(summary),
                          .expected = std::string(expected),
                          .observed = fmt::format("{} of {}", lines.size(), count_of(asked, "answer")),
                          .evidence = lines,
                          .advice = std::string(advice),
                          .follows = {"p2p-data", "host-data"}});
    }
  }
};

// What is odd in one reply is beyond doubt when most replies show it.
Proof proof_needed_of(const std::vector<const probe::Reply*>& replies) {
  std::set<std::string_view> texts;
  for (const probe::Reply* reply : replies) {
    texts.insert(spoken_text(*reply));
  }
  const auto doubtful = std::ranges::count_if(texts, [](auto text) { return is_salad(text, Proof::likely); });
  return doubtful >= 3 && 2 * doubtful > std::ssize(texts) ? Proof::likely : Proof::certain;
}

bool report_degenerate(const probe::Run& run, Findings& findings) {
  Verdicts broken{Severity::fail, "The server answers HTTP 200, but its text is degenerate",
                  "text that a working model could write", k_corruption_advice};
  std::size_t asked = 0;
  const auto inspect = [&](std::string_view name, const probe::Reply& reply, Proof proof) {
    asked += reply.fault ? 0 : 1;
    if (const auto flaw = reply.fault ? std::nullopt : degeneracy(reply, proof)) {
      broken.lines.push_back(fmt::format("{}: {}: {}", name, *flaw, excerpt(spoken_text(reply))));
    }
  };
  const Proof of_answers =
      proof_needed_of(list_of(run.answers, [](const probe::Answer& answer) { return &answer.reply; }));
  for (const probe::Answer& answer : run.answers) {
    inspect(answer.name, answer.reply, of_answers);
  }
  const auto timed = run.timed_replies();
  const Proof of_timed = proof_needed_of(timed);
  for (const probe::Reply* reply : timed) {
    // A few tokens can all go to a marker that the server keeps to itself.
    if (!spoken_text(*reply).empty() || !reply->truncated || reply->tokens > 8) {
      inspect("under load", *reply, of_timed);
    }
  }
  broken.report(asked, findings);
  if (!broken.lines.empty()) {
    findings.back().evidence.resize(std::min<std::size_t>(broken.lines.size(), 8));
  }
  return !broken.lines.empty();
}

void judge_alone(const std::vector<const probe::Answer*>& answers, bool has_own_questions,
                 Findings& findings) {
  Verdicts wrong{Severity::fail, "The server answers HTTP 200, but with the wrong answers",
                 "the known answer to each question", k_corruption_advice};
  Verdicts unfinished{Severity::unknown, "The model was still reasoning at the token limit",
                      "an answer within the token limit",
                      "Start the server with reasoning off, or hold it against a --baseline."};
  bool own_is_wrong = false;
  for (const probe::Answer* answer : answers) {
    if (const Grade grade = grade_of(*answer); grade != Grade::right) {
      (grade == Grade::wrong ? wrong : unfinished).lines.push_back(describe(*answer));
      own_is_wrong = own_is_wrong || (grade == Grade::wrong && has_own_questions && answer->name != "long");
    }
  }
  if (wrong.lines.size() + unfinished.lines.size() < answers.size() && !own_is_wrong) {
    wrong.severity = unfinished.severity = Severity::warn;
    wrong.summary = "The model got some answers wrong, which a small one may do on healthy hardware";
    wrong.advice = "Save a run of this model on a machine that you trust, and pass it as --baseline.";
  }
  wrong.report(answers.size(), findings);
  unfinished.report(answers.size(), findings);
}

void judge_against(const std::vector<const probe::Answer*>& answers, const probe::Run& baseline,
                   Findings& findings) {
  constexpr const char* expected = "the baseline's answer to each question";
  Verdicts changed{Severity::fail, "The server answers HTTP 200, but not as it did in the baseline", expected,
                   k_corruption_advice};
  Verdicts reworded{Severity::warn, "The answers are worded differently from the baseline's", expected,
                    "Other kernels or another parallelism can do this. If neither changed, check the model's "
                    "files and revision."};
  Verdicts inherited{Severity::info, "Some answers match the baseline, where they were wrong too",
                     "the known answer to each question",
                     "Make sure that the baseline came from a machine that you trust."};
  for (const probe::Answer* answer : answers) {
    const auto earlier = std::ranges::find(baseline.answers, answer->name, &probe::Answer::name);
    const bool is_known = earlier != baseline.answers.end();
    const auto before = is_known ? spoken_text(earlier->reply) : "";
    const auto now = spoken_text(answer->reply);
    const bool is_right = grade_of(*answer) == Grade::right;
    // The long question is never the same twice, so only whether its answer is right compares.
    const bool is_as_good =
        answer->name == "long" && is_known && (is_right || grade_of(*earlier) != Grade::right);
    if (now == before || is_as_good) {
      if (!is_right && now == before) {
        inherited.lines.push_back(describe(*answer));
      }
      continue;
    }
    const std::size_t shared = std::ranges::mismatch(now, before).in1 - now.begin();
    const bool only_drifted = is_known && grade_of(*earlier) != Grade::right && shared >= k_stable_opening;
    const std::size_t from = shared < 40 ? 0 : now.rfind(' ', shared - 20) + 1;
    (is_right || only_drifted ? reworded : changed)
        .lines.push_back(fmt::format("{}: was {}, is {}", answer->name, excerpt(before.substr(from)),
                                     excerpt(now.substr(from))));
  }
  for (const Verdicts* verdicts : {&changed, &reworded, &inherited}) {
    verdicts->report(answers.size(), findings);
  }
}

} // namespace

void judge_answers(const probe::Run& run, const Standard& standard, Findings& findings) {
  if (report_degenerate(run, findings)) {
    return;
  }
  std::vector<const probe::Answer*> answers;
  std::vector<const probe::Answer*> compared;
  for (const probe::Answer& answer : run.answers) {
    // A wrong answer to one of the profile's questions fails, even if the baseline has it too.
    const bool is_demanded = !standard.profile.questions.empty() && answer.name != "long";
    const bool stands_alone = !standard.baseline || (is_demanded && grade_of(answer) != Grade::right);
    if (!answer.reply.fault) {
      (stands_alone ? answers : compared).push_back(&answer);
    }
  }
  judge_alone(answers, !run.workload.questions.empty(), findings);
  if (standard.baseline) {
    judge_against(compared, *standard.baseline, findings);
  }
}

} // namespace gpuvet::application
