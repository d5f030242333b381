#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

TEST_CASE("a job that is held during its own call never starts, and its sender tells the scheduler",
          "[hold]") {
  World world;
  world.meanwhile = [&world, done = false]() mutable {
    if (!std::exchange(done, true)) CHECK(world.set_hold({1}, true).at(0).kind == HoldOutcome::Kind::noted);
  };
  world.submit(request_for("one"));
  make_passes(world, 3);
  CHECK((world.job(1).state == State::held && world.job(1).attempts == 0));
  world.set_hold({1}, false);
  world.run_to_the_end();
}

TEST_CASE("a hold that met an outage is made by the next pass, and only once", "[hold]") {
  World world;
  world.scheduler().conditions.drained = {"a"};
  world.submit(request_for("one"));
  world.scheduler().conditions.down = true;
  CHECK_THROWS_AS(world.set_hold({1}, true), UnreachableError);
  world.scheduler().conditions.down = false;
  make_passes(world, 2);
  CHECK(world.job(1).state == State::held);
  // As with the scheduler's own command.
  world.scheduler().tasks.at(0).record.state = State::pending;
  make_passes(world, 2);
  CHECK(world.job(1).state == State::pending);
}

TEST_CASE("a hold on a job that has just timed out holds its retry", "[hold]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 11min}; };
  SubmitRequest request = request_for("slow");
  request.options.retries = 1;
  world.submit(request);
  world.wait(20min);
  CHECK(world.set_hold({1}, true).at(0).kind == HoldOutcome::Kind::changed);
  make_passes(world, 2);
  CHECK((world.job(1).state == State::deferred && world.job(1).reason.kind == Reason::Kind::on_hold));
  world.set_hold({1}, false);
  world.run_to_the_end();
  CHECK(world.job(1).state == State::completed);
}

TEST_CASE("a requeued job keeps its hold if the scheduler drops it, and not if it ran again", "[hold]") {
  for (const bool runs_again : {false, true}) {
    World world;
    SubmitRequest request = request_for("victim");
    request.options.retries = 1;
    world.submit(request);
    world.wait(10s);
    Task& task = world.scheduler().tasks.front();
    world.scheduler().preempt(task, State::pending);
    world.set_hold({1}, true);
    if (runs_again) {
      world.promises().held.clear();
      task.record.state = State::pending;
      world.wait(10s);
    }
    world.scheduler().preempt(task, State::failed);
    make_passes(world, 3);
    CHECK(world.job(1).state == (runs_again ? State::completed : State::deferred));
    CHECK((world.job(1).reason.kind == Reason::Kind::on_hold) == !runs_again);
  }
}

TEST_CASE("a job that the scheduler held for passing its memory is retried without a hold", "[hold]") {
  World world;
  SubmitRequest request = request_for("hog");
  request.options.retries = 1;
  world.submit(request);
  world.wait(10s);
  Task& task = world.scheduler().tasks.front();
  world.scheduler().preempt(task, State::held);
  make_passes(world, 1);
  REQUIRE(world.job(1).state == State::held);
  world.scheduler().preempt(task, State::out_of_memory);
  make_passes(world, 3);
  CHECK(world.job(1).state == State::completed);
}

TEST_CASE("a child on hold is still on hold when its parent is run again", "[hold]") {
  World world;
  world.behaviour_of = [](const Job& job) { return Behaviour{.exit_code = job.attempts == 0 ? 1 : 0}; };
  world.submit(request_for("parent"));
  world.submit(after("1", request_for("child")));
  world.set_hold({2}, true);
  make_passes(world, 3);
  world.again({1});
  make_passes(world, 4);
  CHECK((world.job(1).state == State::completed && world.job(2).reason.kind == Reason::Kind::on_hold));
}

TEST_CASE("a restored backup counts the first attempts of an array of which one task had been found",
          "[hold]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 11min}; };
  world.scheduler().conditions.submit_faults = {SubmitFault::answer_lost};
  SubmitRequest request = array_of("1-2");
  request.options.retries = 1;
  world.submit(request);
  world.set_hold({1}, false);
  world.restore_backup_after([&] { make_passes(world, 12); });
  world.run_to_the_end();
  CHECK((world.job(2).attempts == 2 && world.job(2).state == State::completed));
}

TEST_CASE("a child on hold stays when its parent succeeds, and goes when its parent fails", "[hold]") {
  const int status = GENERATE(0, 1);
  World world;
  world.behaviour_of = [status](const Job&) { return Behaviour{.exit_code = status}; };
  world.submit(request_for("parent"));
  world.submit(after("1", request_for("child")));
  world.set_hold({2}, true);
  make_passes(world, 4);
  CHECK(world.job(2).state == (status == 0 ? State::deferred : State::cancelled));
  world.set_hold({2}, false);
  world.run_to_the_end();
  CHECK(world.job(2).attempts == (status == 0 ? 1 : 0));
}

TEST_CASE("jobs on hold keep no room from others, and cost a pass nothing each", "[hold]") {
  const auto cost_with = [](Count held) {
    World world("[queue.a]\n[[limit]]\njobs = 1");
    world.submit(request_for("first"));
    SubmitRequest request = deferred(many(held, request_for("held")));
    request.hold = true;
    world.submit(request);
    const JobId later = world.submit(deferred(request_for("later"))).at(0).job.id;
    make_passes(world, 4);
    CHECK(world.job(later).state == State::completed);
    Count steps = 0;
    world.run(
        [&](const Site& site) { steps = world.ledger_steps([&] { run_pass(site, PassScope::jobs); }); });
    return steps;
  };
  CHECK(cost_with(400) < cost_with(4) * 3 / 2);
}

}  // namespace
}  // namespace rq::simulator
