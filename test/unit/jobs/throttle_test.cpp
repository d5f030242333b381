// The World fails a test as soon as more tasks run than the throttle allows.
#include "jobs/simulation.hpp"

namespace rq::simulator {

TEST_CASE("a throttle holds for an array that goes out in parts behind a limit", "[throttle]") {
  World world("[queue.a]\n[[limit]]\njobs = 5");
  world.submit(deferred(array_of("1-20%2")));
  CHECK(jobs_in(world, State::pending) == 5);
  for (Count passes = 0; passes < 6; ++passes) {
    world.wait(61s);
    world.pass();
    CHECK(jobs_in(world, State::pending) + jobs_in(world, State::running) >= 2);
  }
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 20);
}

TEST_CASE("a throttled array goes whole to one of two equal queues", "[throttle]") {
  World world("[queue.a]\n[queue.b]");
  for (const OutgoingJob& task : world.submit(array_of("1-20%2"))) CHECK(task.job.queue == "a");
  CHECK(world.scheduler().calls == 1);
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 20);
}

TEST_CASE("a retry waits for its array's throttle", "[throttle]") {
  World world;
  world.behaviour_of = [](const Job& job) {
    return Behaviour{.duration = 5min, .mem = job.id == 1 ? MiB * 1100 : MiB};
  };
  SubmitRequest request = array_of("1-6%2");
  request.options.retries = 1;
  world.submit(request);
  world.wait(1min);
  world.pass();
  CHECK(world.job(1).reason.kind == Reason::Kind::throttle_full);
  world.run_to_the_end();
  CHECK((world.job(1).attempts == 2 && jobs_in(world, State::completed) == 6));
}

TEST_CASE("where an array must be one range, the rest of a throttled one waits in the ledger", "[throttle]") {
  World world;
  world.scheduler().conditions.traits.single_range_arrays = true;
  const auto tasks = world.submit(array_of("1,2,5,9%1"));
  CHECK(tasks.at(1).was(SendStatus::accepted));
  CHECK(tasks.at(2).decision == Decision::deferred);
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 4);
}

TEST_CASE("each row of a batch has a throttle of its own", "[throttle]") {
  World world;
  SubmitRequest request = request_for("rows");
  request.batch = world.write_file("rows.csv", "array\n1-4%1\n5-8%1\n");
  world.submit(request);
  world.wait(1s);
  world.pass();
  CHECK(jobs_in(world, State::running) == 2);
  CHECK(jobs_in(world, State::pending) == 6);
}

}  // namespace rq::simulator
