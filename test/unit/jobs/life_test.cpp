#include "jobs/simulation.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/site/dry_run.hpp"

namespace rq::simulator {

TEST_CASE("a keyed submission that is killed at any step and repeated runs once", "[life]") {
  Count kills = 0;
  for (bool killed = true; killed; ++kills) {
    World world;
    SubmitRequest request = request_for("once");
    request.options.key = "k";
    world.kill_at = kills + 1;
    killed = world.submit(request).empty();
    for (int repeat = 0; repeat < 2; ++repeat) {
      world.submit(request);
      world.run_to_the_end();
    }
    CHECK(jobs_in(world, State::completed) == 1);
  }
  // Two commits, and either side of the call.
  CHECK(kills >= 4);
}

TEST_CASE("a job whose answer was lost is found by its token, and not sent again", "[life]") {
  World world;
  world.scheduler().conditions.submit_faults = {SubmitFault::answer_lost};
  CHECK(world.submit(deferred(request_for("one"))).at(0).was(SendStatus::unknown));
  world.run_to_the_end();
  CHECK((world.job(1).state == State::completed && world.scheduler().tasks.size() == 1));
}

TEST_CASE("a pre-empted job is billed for both its runs", "[life]") {
  World world;
  world.submit(request_for("one"));
  world.wait(20s);
  world.scheduler().preempt(world.scheduler().tasks.at(0));
  world.run_to_the_end();
  const auto attempts = attempts_of(world.ledger(), 1);
  CHECK((attempts.at(0).run.elapsed == 20s && attempts.at(1).run.elapsed == 60s));
}

TEST_CASE("a failed job that the scheduler keeps listing is asked about until it has been removed",
          "[life]") {
  World world;
  world.submit(request_for("stuck"));
  Observation& record = world.scheduler().tasks.at(0).record;
  record.state = State::failed;
  record.settled = record.must_be_removed = true;
  world.pass();
  CHECK((world.job(1).state == State::failed && !world.job(1).settled));
  record.must_be_removed = false;
  world.wait(1min);
  world.pass();
  CHECK(world.job(1).settled);
}

TEST_CASE("an update does not touch another tool's job that has taken over the id", "[life]") {
  World world;
  const auto jobs = world.submit(request_for("one"));
  world.scheduler().lose_state();
  REQUIRE(world.scheduler().add_foreign_job("a") == jobs.at(0).job.job_id);
  world.run([](const Site& site) {
    CHECK(update_jobs(site, {.ids = {1}}, {.size = {.cores = 2}}).at(0).kind == UpdateOutcome::Kind::unknown);
  });
  CHECK(world.scheduler().tasks.at(1).grant.cores == 1);
}

TEST_CASE("the room that an update gives up is not free until the scheduler has agreed", "[life]") {
  World world("[queue.a]\n[[limit]]\ncores = 4");
  SubmitRequest wide = request_for("wide");
  wide.options.request.flags.cores = 3;
  world.submit(wide);
  world.submit(request_for("narrow"));
  world.run([](const Site& site) {
    const auto update_both = [&] { return update_jobs(site, {.ids = {1, 2}}, {.size = {.cores = 2}}); };
    CHECK(update_both().at(1).kind == UpdateOutcome::Kind::full);
    CHECK(update_both().at(1).kind == UpdateOutcome::Kind::changed);
  });
}

TEST_CASE("a dry run knows the ledger's keys, parents, limits and next id, and leaves no trace", "[life]") {
  World world("[queue.a]\n[[limit]]\njobs = 2");
  SubmitRequest keyed = request_for("keyed");
  keyed.options.key = "k";
  world.submit(keyed);
  world.run_to_the_end();
  world.submit(request_for("waits"));
  SubmitRequest two = request_for("two");
  two.options.count = 2;
  two.options.after = {"1"};

  std::vector<OutgoingJob> results;
  Count previews = 0;
  const Count calls = world.scheduler().calls;
  world.run([&](const Site& site) {
    const Site dry = dry_run_site(site, [&](const Invocation&) { ++previews; });
    const SubmitListener keep{
        .dispatched = [&](auto jobs) { results.insert(results.end(), jobs.begin(), jobs.end()); }};
    submit(dry, keyed, keep);
    submit(dry, two, keep);
    CHECK(update_jobs(dry, {.ids = {2}}, {.size = {.cores = 2}}).at(0).kind == UpdateOutcome::Kind::changed);
  });
  CHECK(ids_of(results) == std::vector<JobId>{1, 3, 0});
  CHECK(
      (results[0].decision == Decision::existing && results[2].decision == Decision::full && previews == 1));
  CHECK((world.scheduler().calls == calls && next_job_id(world.ledger()) == 3 &&
         world.job(2).grant->cores == 1));
}

TEST_CASE("the simulator's checks can fail", "[life]") {
  World world;
  world.submit(deferred(request_for("one")));
  SECTION("a limit") {
    world.promises().most_jobs = 1;
    CHECK_THROWS_WITH(world.submit(request_for("two")), test::mentions("passes the limit"));
  }
  SECTION("a cancellation") {
    world.promises().cancelled = {1};
    CHECK_THROWS_WITH(world.wait(1s), test::mentions("has started since"));
  }
  SECTION("a throttle") {
    world.promises().throttles["one"] = 0;
    CHECK_THROWS_WITH(world.wait(1s), test::mentions("its throttle is"));
  }
  SECTION("an end") {
    world.scheduler().conditions.drained = {"a"};
    CHECK_THROWS_WITH(world.run_to_the_end(), test::mentions("never ends"));
  }
  SECTION("core-hours") {
    world.run_to_the_end();
    world.scheduler().tasks.at(0).record.runs.at(0).elapsed += 1s;
    CHECK_THROWS_WITH(world.pass(), test::mentions("core-seconds"));
  }
  SECTION("a job that is sent again") {
    world.ledger().run("UPDATE job SET state = 'deferred'");
    CHECK_THROWS_WITH(world.pass(), test::mentions("sent twice"));
  }
  SECTION("a job that is dropped") {
    world.ledger().run("DELETE FROM job");
    CHECK_THROWS_WITH(world.pass(), test::mentions("is not in the ledger"));
  }
}

}  // namespace rq::simulator
