#include "jobs/simulation.hpp"

namespace rq::simulator {

TEST_CASE("Pruning spares a job that was cancelled while its sender is still at work", "[jobs]") {
  World world;
  world.meanwhile = [&] {
    world.cancel({2});
    world.wait(2s);
    world.prune(world.clock().now());
  };
  world.submit(unlike_jobs(world, 2));
  CHECK(world.job(2).state == State::cancelled);
  world.run_to_the_end();
  world.wait(1s);
  world.prune(world.clock().now());
  CHECK(selected_jobs(world.ledger(), {}).empty());
  world.run_to_the_end();
}

TEST_CASE("Pruning keeps every ancestor of a job that could run again", "[jobs]") {
  World world;
  world.behaviour_of = [](const Job& job) {
    return Behaviour{job.id == 3 ? 9min : 1s, MiB, job.id == 1 ? 1 : 0};
  };
  world.submit(request_for("fails"));
  world.submit(after("1", request_for("child")));
  SubmitRequest last = request_for("last");
  last.options.after_any = {"2"};
  world.submit(last);
  make_passes(world, 4);
  REQUIRE((world.job(2).state == State::cancelled && world.job(3).state == State::running));
  world.prune(world.clock().now());
  CHECK(selected_jobs(world.ledger(), {}).size() == 3);
}

TEST_CASE("a restored ledger does not take a submission that it has pruned for one that it has missed",
          "[prune]") {
  World world("[queue.a]", "submit_rate = '1/s'");
  world.scheduler().conditions.drained = {"a"};
  world.submit(deferred(request_for("twice")));
  world.cancel({1});
  world.scheduler().conditions = {.closed = {"a"}};
  world.again({1});
  world.wait(1h);
  world.prune(world.clock().now());
  world.scheduler().conditions = {};
  world.restore_backup_after([&] { make_passes(world, 3); });
  world.run_to_the_end();
  CHECK(world.job(1).state == State::completed);
}

}  // namespace rq::simulator
