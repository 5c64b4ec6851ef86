#include "change/plan/summary.hpp"
#include "report/change_report.hpp"

namespace gpuvet {

std::string outcome_json(const change::Outcome& outcome, bool simulated) {
  const change::Plan& plan = outcome.plan;
  const auto& record = outcome.record;
  Json stops = Json::array();
  for (const change::Stop& stop : plan.stops) {
    stops.push_back({{"id", stop.id}, {"judgement", stop.is_judgement()}, {"message", stop.message}});
  }
  return to_text({{"schema", "gpuvet.plan/1"},
                  {"status", to_string(outcome.standing)},
                  {"changed", outcome.changed},
                  {"simulated", simulated},
                  {"id", record ? Json(record->id) : Json()},
                  {"summary", or_null(summary_of(plan))},
                  {"risks", risks_of(plan)},
                  {"steps", change::steps_json(plan.steps)},
                  {"stops", stops},
                  {"notes", plan.notes},
                  {"problems", outcome.problems},
                  {"gates", record ? record->gates : Json()},
                  {"p2p", outcome.p2p},
                  {"deadline", record && record->deadline ? Json(format_time(*record->deadline)) : Json()},
                  {"desired", plan.desired ? change::desired_json(*plan.desired) : Json()}});
}

std::string state_json(const Json& state, bool simulated) {
  return to_text({{"schema", "gpuvet.state/1"}, {"simulated", simulated}, {"state", state}});
}

std::string history_json(const std::vector<change::Record>& records, bool simulated) {
  const auto changes = list_of(records, change::record_json);
  return to_text({{"schema", "gpuvet.history/1"}, {"simulated", simulated}, {"changes", changes}});
}

} // namespace gpuvet
