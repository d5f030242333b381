// The rank key `start` in a job's life: bursts, arrays, pools, refusals and moves.
#include "jobs/simulation.hpp"

namespace rq::simulator {
namespace {

// Other people fill the default queue `a`.
struct TwoQueues : World {
  explicit TwoQueues(const std::string& more = "")
      : World("[queue.a]\ndefault = true\n[queue.b]\n" + more,
              "rank = ['priority', 'charge', 'start', 'fit', 'load']") {
    others_use("a", 8);
    behaviour_of = [](const Job&) { return Behaviour{.duration = 9min}; };
  }

  void others_use(const std::string& partition, Count cores) {
    scheduler().conditions.partitions[partition] = cores;
  }
  Count sent_to(const std::string& partition) const {
    return std::ranges::count(scheduler().tasks, partition,
                              [](const Task& task) { return task.record.partition; });
  }
  void update_all() {
    run([](const Site& site) { update_jobs(site, {}, {}); });
  }
};

SubmitRequest of_class(const std::string& name) {
  SubmitRequest request = request_for(name);
  request.options.request.job_class = name;
  return request;
}

}  // namespace

TEST_CASE("commands within a poll_interval share a snapshot, and count what each has sent", "[start]") {
  TwoQueues world;
  world.others_use("a", 6);
  for (Count job = 0; job < 10; ++job) world.submit(request_for("one"));
  CHECK((world.sent_to("a") == 2 && world.sent_to("b") == 8 && world.scheduler().snapshots == 1));
  world.wait(10s);
  world.submit(request_for("later"));
  CHECK(world.scheduler().snapshots == 2);
}

TEST_CASE("no snapshot is taken where it could change nothing", "[start]") {
  TwoQueues world("[[limit]]\njobs = 1");
  SubmitRequest pinned = request_for("pinned");
  pinned.options.request.queues = {"a"};
  world.submit(pinned);
  CHECK(world.scheduler().snapshots == 0);
  world.submit(deferred(request_for("behind")));
  const Count taken = world.scheduler().snapshots;
  make_passes(world, 3);
  CHECK(world.scheduler().snapshots == taken);
  world.cancel({1});
  make_passes(world, 1);
  CHECK((world.job(2).queue == "b" && world.scheduler().snapshots == taken + 1));

  World written("[queue.a]\n[queue.b]");
  written.submit(request_for("as before"));
  CHECK(written.scheduler().snapshots == 0);
}

TEST_CASE("the user's own array stays one array", "[start]") {
  TwoQueues world;
  const bool takes_lists = world.scheduler().conditions.traits.takes_partition_lists = GENERATE(false, true);
  world.others_use("a", 6);
  world.others_use("b", 4);
  world.submit(array_of(GENERATE("1-8", "1-8%6")));
  CHECK(world.sent_to(takes_lists ? "a,b" : "b") == 8);
  CHECK(world.scheduler().tasks.front().record.base_id == world.scheduler().tasks.back().record.base_id);
  world.run_to_the_end();
}

TEST_CASE("a job that is refused for what the snapshot chose goes to the default queue", "[start]") {
  TwoQueues world;
  SimulatedScheduler::Conditions& conditions = world.scheduler().conditions;
  conditions.closed = {"b"};
  conditions.refuses_lists = conditions.traits.takes_partition_lists = true;
  world.others_use("b", GENERATE(0, 8));
  const OutgoingJob sent = world.submit(request_for("one")).at(0);
  CHECK((sent.was(SendStatus::accepted) && world.sent_to("a") == 1 && world.job(1).partition == "a"));
  CHECK_THAT(sent.reasons.at(0), test::mentions("sent to queue a after all"));
}

TEST_CASE("it does not fall back past a limit on the default queue", "[start]") {
  TwoQueues world("[[limit]]\nqueue = 'a'\njobs = 1");
  world.scheduler().conditions.closed = {"b"};
  world.submit(many(3, request_for("three")));
  CHECK(world.sent_to("a") == 0);
}

TEST_CASE("a pool spreads over the room that there is, and takes no snapshot once it is covered", "[start]") {
  TwoQueues world("[pool.p]\ncommand = 'work'\ndemand = 'demand'\ndirectory = '/'\ntime = '10m'\ncores = 4");
  world.others_use("a", 4);
  world.demand = "12";
  world.pass();
  CHECK((world.sent_to("a") == 1 && world.sent_to("b") == 2));
  world.wait(15s);
  world.pass();
  CHECK(world.scheduler().snapshots == 1);
}

TEST_CASE("an update moves as many waiting jobs as an equal queue can start", "[start]") {
  TwoQueues world;
  world.scheduler().conditions.drained = {"b"};
  world.submit(many(5, request_for("five")));
  make_passes(world, 1);
  world.update_all();
  CHECK(world.sent_to("a") == 5);
  world.scheduler().conditions.drained = {};
  world.others_use("b", 5);
  make_passes(world, 1);
  CHECK(world.sent_to("a") == 5);
  world.update_all();
  world.update_all();
  CHECK((world.sent_to("b") == 3 && world.job(1).queue == "b" && world.job(5).queue == "a"));
}

TEST_CASE("a class with refresh follows the room, but not back and forth", "[start]") {
  TwoQueues world("[class.mobile]\nrefresh = true");
  world.others_use("b", 8);
  world.submit(of_class("mobile"));
  Count moves = 0;
  for (Count minute = 1; minute <= 300; ++minute) {
    // The other queue always has room, until the job is in it.
    const std::string queue = world.job(1).queue;
    world.others_use("a", 8);
    world.others_use("b", 8);
    world.wait(1min);
    world.others_use(queue == "a" ? "b" : "a", 0);
    world.pass();
    moves += world.job(1).queue != queue ? 1 : 0;
    if (minute == 1 || minute == 30) CHECK(moves == 1);
  }
  CHECK(moves == 3);
}

}  // namespace rq::simulator
