#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

// Cancels the jobs during the first call to the scheduler.
void cancel_meanwhile(World& world, const std::vector<JobId>& ids) {
  world.meanwhile = [&world, ids, done = false]() mutable {
    if (!std::exchange(done, true)) world.cancel(ids);
  };
}

}  // namespace

TEST_CASE("jobs that are cancelled while a slow batch is being sent are never sent", "[cancel]") {
  World world;
  cancel_meanwhile(world, {2, 3});
  const auto jobs = world.submit(unlike_jobs(world, 4));
  CHECK(jobs.at(1).decision == Decision::cancelled);
  CHECK(jobs.at(3).was(SendStatus::accepted));
  CHECK(world.scheduler().tasks.size() == 2);
  world.run_to_the_end();
  CHECK((jobs_in(world, State::cancelled) == 2 && jobs_in(world, State::completed) == 2));
}

TEST_CASE("a reserved array goes without the task that was cancelled", "[cancel]") {
  World world;
  world.scheduler().conditions.traits.single_range_arrays = true;
  cancel_meanwhile(world, {10});
  SubmitRequest request = request_for("many");
  request.options.count = 12;
  world.submit(request);
  world.run_to_the_end();
  CHECK((world.job(10).state == State::cancelled && jobs_in(world, State::completed) == 11));
}

TEST_CASE("a job that is cancelled during its own call is cancelled by its sender", "[cancel]") {
  World world;
  cancel_meanwhile(world, {1});
  world.submit(request_for("one"));
  CHECK(world.scheduler().tasks.at(0).record.state == State::cancelled);
  world.run_to_the_end();
  CHECK(world.job(1).attempts == 0);
}

TEST_CASE("another tool's job with a reused id is neither taken for rq's nor cancelled", "[cancel]") {
  World world;
  const auto jobs = world.submit(unlike_jobs(world, 2));
  world.scheduler().lose_state();
  for (const OutgoingJob& own : jobs) REQUIRE(world.scheduler().add_foreign_job("a") == own.job.job_id);
  world.cancel({1});
  world.run_to_the_end();
  CHECK((world.job(1).state == State::cancelled && world.job(2).state == State::lost));
  CHECK(world.scheduler().tasks.at(2).record.state == State::completed);
}

}  // namespace rq::simulator
