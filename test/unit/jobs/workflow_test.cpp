#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

constexpr const char* one_at_a_time = "[queue.a]\n[[limit]]\njobs = 1";

TEST_CASE("a retry that falls due after its workflow's end waits for the user, with one alert",
          "[workflow]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{100s, MiB * 1500}; };
  world.begin_workflow();
  SubmitRequest request = request_for("hungry");
  request.options.retries = 1;
  world.submit(request, true);
  world.end_workflow(true);
  CHECK(world.events("workflow_ended") == 0);
  make_passes(world, 30);
  CHECK(world.job(1).reason.kind == Reason::Kind::on_hold);
  CHECK(world.events("workflow_ended") == 1);
  world.set_hold({1}, false);
  world.run_to_the_end();
  CHECK(world.job(1).state == State::completed);
}

TEST_CASE("a workflow that was taken for dead lifts rq's holds, and not the user's", "[workflow]") {
  World world(one_at_a_time);
  world.scheduler().conditions.drained = {"a"};
  world.begin_workflow();
  world.submit(many(4, request_for("step")), true);
  world.set_hold({3}, true);
  make_passes(world, 9);
  CHECK(world.job(2).wants_hold != true);
  make_passes(world, 2);
  CHECK(world.job(2).wants_hold == true);
  world.set_hold({4}, true);
  world.keep_workflow_alive();
  CHECK((world.job(2).wants_hold != true && world.job(3).wants_hold == true &&
         world.job(4).wants_hold == true));
}

TEST_CASE("a workflow's deferred jobs cost a pass nothing, before its end or after", "[workflow]") {
  const auto cost_with = [](Count jobs, bool has_ended) {
    World world(one_at_a_time);
    world.scheduler().conditions.drained = {"a"};
    world.begin_workflow();
    world.submit(many(jobs, request_for("step")), true);
    if (has_ended) world.end_workflow(true);
    make_passes(world, 2);
    world.wait(1min);
    Count steps = 0;
    world.run(
        [&](const Site& site) { steps = world.ledger_steps([&] { run_pass(site, PassScope::jobs); }); });
    return steps;
  };
  for (const bool has_ended : {false, true})
    CHECK(cost_with(300, has_ended) < cost_with(30, has_ended) + 100);
}

}  // namespace
}  // namespace rq::simulator
