#include "evidence/recorder.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include <unistd.h>

namespace gpuvet {
namespace {

constexpr Deadline k_patient{.total = Duration(60'000), .silence = Duration(1000)};

void read_around(Recorder& recorder, const std::function<Reading()>& middle) {
  recorder.record("/first", [] { return Reading(std::string("one\0two", 7)); });
  recorder.record("/middle", middle);
  recorder.record("/last", [] { return Reading(errno_failure("/last", EACCES)); });
}

void hang_in_the_middle(Recorder& recorder) {
  read_around(recorder, [] { return Reading(std::to_string(::pause())); });
}

TEST(Gather, ResumesPastAReadingThatHangs) {
  Evidence evidence;
  ASSERT_TRUE(gather(Root(), evidence, k_patient, AfterStall::resume, hang_in_the_middle));
  EXPECT_EQ(*evidence.get("/first"), std::string("one\0two", 7));
  EXPECT_TRUE(evidence.get("/middle").is(Error::Kind::timed_out));
  EXPECT_EQ(evidence.get("/last").error(), (Error{Error::Kind::denied, "/last: Permission denied", EACCES}));
}

TEST(Gather, CanStopAtTheFirstHangAndKeepsWhatCameBefore) {
  Evidence evidence;
  EXPECT_TRUE(
      gather(Root(), evidence, k_patient, AfterStall::stop, hang_in_the_middle).is(Error::Kind::timed_out));
  EXPECT_TRUE(evidence.get("/first"));
  EXPECT_TRUE(evidence.get("/last").is(Error::Kind::not_collected));
}

TEST(Gather, ACrashIsBlamedOnTheReadingInProgress) {
  Evidence evidence;
  ASSERT_TRUE(gather(Root(), evidence, k_patient, AfterStall::resume, [](Recorder& recorder) {
    read_around(recorder, [] { return Reading(std::to_string(::raise(SIGKILL))); });
  }));
  EXPECT_EQ(evidence.get("/middle").error().message, "/middle: the worker died: Killed");
}

} // namespace
} // namespace gpuvet
