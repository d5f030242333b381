#include "rq/watch/progress.hpp"

#include "jobs/simulation.hpp"
#include "rq/watch/news.hpp"

namespace rq::simulator {
namespace {

std::vector<ClassProgress> progress_in(World& world) {
  std::vector<ClassProgress> classes;
  world.run([&](const Site& site) { classes = class_progress(site); });
  return classes;
}

TEST_CASE("progress is about a class's latest run, and its time left is near the truth", "[progress]") {
  World world("[queue.a]\n[[limit]]\njobs = 8");
  world.behaviour_of = [](const Job& job) {
    return Behaviour{Seconds{200 + job.id % 7 * 30}, MiB, job.id == 9 ? 1 : 0};
  };
  world.submit(many(3, request_for("trim_01")));
  world.run_to_the_end();
  CHECK(describe(progress_in(world).at(0)) == "3 of 3 done");

  world.submit(deferred(many(80, request_for("trim_02"))));
  CHECK(describe(progress_in(world).at(0)) == "0 of 80 done");
  make_passes(world, 25);
  const ClassProgress halfway = progress_in(world).at(0);
  CHECK((halfway.name == "trim" && halfway.total() == 80 && halfway.failed == 1));
  CHECK_THAT(describe(halfway), test::mentions(" of 80 done, 1 failed, about 30 min left"));
  const Instant promised = world.clock().now() + halfway.time_left.value();
  while (!live_jobs(world.ledger(), {}).empty()) make_passes(world, 1);
  CHECK(std::chrono::abs(world.clock().now() - promised) < 7min);
  world.wait(recently + 1h);
  CHECK(progress_in(world).empty());
}

TEST_CASE("a retry is an event and no alert", "[progress]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{.mem = MiB * 1200}; };
  SubmitRequest request = request_for("large");
  request.options.retries = 1;
  world.submit(request);
  world.run_to_the_end();
  CHECK(world.events("job_retried") == 1);
  CHECK(events_due(world.ledger(), "test", Outlet::mail).empty());
  world.run([](const Site& site) { CHECK(take_news(site, {}, {}).events.empty()); });
}

}  // namespace
}  // namespace rq::simulator
