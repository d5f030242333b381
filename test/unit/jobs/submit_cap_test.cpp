// Sites that take only so many queued jobs of one user.
#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

SubmitRequest twelve_jobs() {
  SubmitRequest request = request_for("many");
  request.options.count = 12;
  return request;
}

}  // namespace

TEST_CASE("deferred jobs fill a site's cap, say why the rest wait, and all run", "[submit cap]") {
  World world;
  world.scheduler().conditions.submit_cap = 5;
  world.submit(deferred(twelve_jobs()));
  CHECK(jobs_in(world, State::pending) == 5);
  CHECK(world.job(12).reason == Reason{Reason::Kind::site_cap, "too many jobs"});
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 12);
}

TEST_CASE("jobs that cannot wait are refused whole, as by the scheduler's own command", "[submit cap]") {
  World world;
  world.scheduler().conditions.submit_cap = 5;
  world.submit(array_of("1-12"));
  CHECK((jobs_in(world, State::rejected) == 12 && world.scheduler().calls == 1));
}

TEST_CASE("one refusal stops a pass from offering the rest", "[submit cap]") {
  World world;
  world.scheduler().conditions.submit_cap = 5;
  world.submit(deferred(unlike_jobs(world, 200)));
  CHECK(world.scheduler().refusals == 1);
  world.wait(2min);
  CHECK(world.pass().released == 5);
  CHECK(world.scheduler().refusals == 2);
}

TEST_CASE("a throttled array keeps its throttle under a cap", "[submit cap]") {
  World world;
  world.scheduler().conditions.submit_cap = 5;
  world.submit(deferred(array_of("1-12%2")));
  CHECK(jobs_in(world, State::pending) >= 2);
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 12);
}

TEST_CASE("a pool sends the pilots that a cap has room for", "[submit cap]") {
  World world(
      "[queue.a]\n[pool.p]\ncommand = 'work'\ndemand = 'ask'\ndirectory = '/'\ncores = 1\ntime = '10m'");
  world.scheduler().conditions.submit_cap = 5;
  world.demand = "8";
  world.pass();
  CHECK(jobs_in(world, State::pending) == 5);
}

}  // namespace rq::simulator
