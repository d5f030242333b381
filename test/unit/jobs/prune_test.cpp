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

}  // namespace rq::simulator
