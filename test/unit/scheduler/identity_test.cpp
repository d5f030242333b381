#include "rq/scheduler/common/identity.hpp"

#include "support/test.hpp"

namespace rq {
namespace {

const Instant sent_at = from_epoch(1'700'000'000);
const JobRef own_job{.token = "aaaa", .base_id = "7", .job_id = "7", .submitted = sent_at};
const JobRef adopted_job{.job_id = "7", .submitted = sent_at};

Observation submitted_after(Seconds delay, bool all_runs = true) {
  return {.job_id = "7", .submitted = sent_at + delay, .all_runs = all_runs};
}

}  // namespace

TEST_CASE("a token decides whose record it is, whatever the time", "[scheduler]") {
  CHECK(is_same_job(own_job, {.token = "aaaa", .job_id = "7", .submitted = sent_at - 400 * one_day}));
  CHECK_FALSE(is_same_job(own_job, {.token = "bbbb", .job_id = "7", .submitted = sent_at}));
  CHECK_FALSE(is_same_job(own_job, {.token = "aaaa", .job_id = "8"}));
  CHECK(is_same_submission(own_job, {.token = "aaaa", .job_id = "7_3"}));
}

TEST_CASE("a plain job with a reused id is not rq's where a token would have shown", "[scheduler]") {
  Observation plain = submitted_after(0s);
  CHECK(is_same_job(own_job, plain));
  plain.shows_token = true;
  CHECK_FALSE(is_same_job(own_job, plain));
  CHECK(is_same_job(adopted_job, plain));
}

TEST_CASE("without a token, the time of submission decides", "[scheduler]") {
  const JobRef job = GENERATE(own_job, adopted_job);
  CHECK(is_same_job(job, {.job_id = "7"}));
  CHECK(is_same_job(job, submitted_after(-9min)));
  CHECK_FALSE(is_same_job(job, submitted_after(-11min)));
  CHECK(is_same_job(job, submitted_after(23h)));
  CHECK_FALSE(is_same_job(job, submitted_after(25h)));
  CHECK_FALSE(is_same_job(job, {.job_id = "7", .runs = {{.started = sent_at - 1h}}}));
}

TEST_CASE("a requeue may have renewed either time of submission", "[scheduler]") {
  CHECK(is_same_job(own_job, submitted_after(9 * one_day, false)));
  Observation renewed = submitted_after(9 * one_day);
  renewed.runs = {{.started = sent_at + 8 * one_day}, {.started = sent_at + 10 * one_day}};
  CHECK(is_same_job(own_job, renewed));

  Observation whole = submitted_after(-3 * one_day);
  whole.runs = {{.started = sent_at - 2 * one_day}, {.started = sent_at + 1h}};
  CHECK(is_same_job(adopted_job, whole));
  CHECK_FALSE(is_same_job(own_job, whole));
}

TEST_CASE("each job is matched with its likeliest record", "[scheduler]") {
  const Status status{.jobs = {submitted_after(5h),
                               submitted_after(1s),
                               {.token = "aaaa", .job_id = "7", .submitted = sent_at + 1h},
                               {.token = "cccc", .job_id = "9_1", .index = 1},
                               {.token = "cccc", .job_id = "9_2", .index = 2},
                               {.token = "cccc", .job_id = "10_2", .index = 2}}};
  const std::vector<JobRef> jobs{own_job, adopted_job, {.token = "cccc", .index = 2}, {.token = "cccc"}, {}};
  const std::vector<const Observation*> expected{&status.jobs[2], &status.jobs[1], &status.jobs[4], nullptr,
                                                 nullptr};
  CHECK(match_observations(jobs, status) == expected);
  CHECK(is_same_job(jobs[2], status.jobs[4]));
  CHECK_FALSE(is_same_job(jobs[2], status.jobs[3]));
  CHECK_FALSE(is_same_job({}, {}));
}

}  // namespace rq
