#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

SubmitRequest in_either_partition() {
  SubmitRequest request = request_for("either");
  request.options.request.flags.cores = 2;
  request.directives = {"partitions=b,a"};
  return request;
}

}  // namespace

TEST_CASE("a job with a list of partitions counts against each until it starts", "[limits]") {
  World world("[queue.a]\n[queue.b]\npriority = 1\n[[limit]]\nqueue = \"a\"\ncores = 2");
  SubmitRequest only_a = request_for("only");
  only_a.options.request.queues = {"a"};
  CHECK(world.submit(in_either_partition()).at(0).job.partition == "b,a");
  CHECK(world.submit(only_a).at(0).decision == Decision::full);

  const OutgoingJob second = world.submit(in_either_partition()).at(0);
  CHECK(second.job.partition == "b");
  CHECK(second.reasons == Strings{"left out the partition a: a limit has no room there"});

  world.wait(20s);
  world.pass();
  CHECK((world.job(1).state == State::running && world.job(1).partition == "b"));
  CHECK(world.submit(only_a).at(0).decision == Decision::send);
}

}  // namespace rq::simulator
