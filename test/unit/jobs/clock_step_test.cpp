#include "jobs/simulation.hpp"
#include "rq/usage/job_list.hpp"

namespace rq::simulator {
namespace {

TEST_CASE("A clock that steps back stops no pass and gives no negative hours", "[jobs]") {
  World world("[queue.a]", "poll_interval = '1h'\nsubmit_rate = '10/s'");
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 5min}; };
  SimulatedClock& clock = world.clock();
  const JobId job = ids_of(world.submit(request_for("running"))).at(0);
  const auto check_hours = [&] {
    double hours = -1;
    list_jobs(world.ledger(), {.selector = {.ids = {job}}, .now = clock.now()},
              [&](const ListedJob& row) { hours = row.core_hours.value(); });
    CHECK(hours >= 0);
    CHECK(hours < 1);
  };
  world.wait(1min);

  // The scheduler's jobs move only while the world waits, so the wrong day is rq's alone.
  clock.set(clock.since_epoch() + one_day);
  world.pass();
  world.submit(request_for("ahead"));
  clock.set(clock.since_epoch() - one_day);
  REQUIRE(world.job(job).state == State::running);
  check_hours();

  const Instant before = clock.now();
  CHECK(world.submit(request_for("after")).at(0).was(SendStatus::accepted));
  CHECK(clock.now() - before <= 1s);
  world.wait(5min);
  CHECK(world.pass().listed);
  CHECK(world.job(job).state == State::completed);
  check_hours();
}

}  // namespace
}  // namespace rq::simulator
