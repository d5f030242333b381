#include "jobs/simulation.hpp"
#include "rq/agent/packs/store.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/watch/report.hpp"

namespace rq::simulator {
namespace {

// They take a minute each, and may take two.
SubmitRequest packed(Count count, Seconds length = 10min) {
  SubmitRequest request = many(count, request_for("short"));
  request.options.request.flags.time = 2min;
  request.options.request.agent = {.pack = length, .pack_cores = 4};
  return request;
}

std::vector<Job> pack_jobs(const World& world) {
  return selected_jobs(world.ledger(), Selector{}.where("pool", {pack_pool}));
}

}  // namespace

TEST_CASE("limits count packs and not their tasks", "[pack]") {
  World world("[queue.a]\n[[limit]]\njobs = 2");
  world.promises().most_jobs = 2;
  world.submit(packed(100));
  // A slot can begin a task in each of the first eight minutes.
  CHECK(jobs_in(world, State::pending) == 2 + 2 * 4 * 8);
  world.run_to_the_end();
  CHECK(world.scheduler().tasks.size() == 4);
  CHECK(world.scheduler().packed.size() == 100);
}

TEST_CASE("a class's history says how many tasks a pack takes", "[pack]") {
  World world;
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 2s}; };
  SubmitRequest request = packed(4);
  request.options.request.job_class = "quick";
  world.submit(request);
  world.run_to_the_end();
  request.options.count = 900;
  world.submit(request);
  CHECK(pack_jobs(world).size() == 2);
  world.run_to_the_end();
  CHECK(pack_jobs(world).size() == 2);
}

TEST_CASE("a pack is narrowed and shortened to what a queue or a limit can take", "[pack]") {
  World world("[queue.a]\nmax_time = '5m'\n[[limit]]\ncores = 3");
  world.submit(packed(20));
  const Grant size = pack_jobs(world).at(0).grant.value();
  CHECK(size == Grant{.cores = 3, .mem = GiB * 3, .time = 5min});
  world.run_to_the_end();
}

TEST_CASE("packs are shortened to what is left of a budget, and not given one task each", "[pack]") {
  World world("[queue.a]\n[[limit]]\ncore_hours = 0.5\nperiod = 'day'");
  world.submit(packed(20, 1h));
  world.run_to_the_end();
  CHECK(jobs_in(world, State::completed) == 20 + std::ssize(pack_jobs(world)));
  CHECK(pack_jobs(world).at(0).grant.value().cores == 4);
  CHECK(pack_jobs(world).size() <= 4);
}

TEST_CASE("a task without a limit that its pack cuts short runs again, once", "[pack]") {
  World world;
  world.behaviour_of = [](const Job& job) {
    return Behaviour{.duration = job.id == 1 ? 5min : job.id == 2 ? 8min : 1h};
  };
  SubmitRequest request = packed(3);
  request.options.request.flags.time.reset();
  request.options.request.agent.pack_cores = 1;
  world.submit(request);
  world.run_to_the_end();
  CHECK(world.job(2).state == State::completed);
  CHECK(world.job(2).attempts == 2);
  CHECK(world.job(3).state == State::timeout);
}

TEST_CASE("a pack that is ended halfway runs no finished task again, whether or not it is requeued",
          "[pack]") {
  for (const bool kills_outright : {false, true}) {
    for (const State state : {State::pending, State::failed}) {
      World world;
      world.scheduler().conditions.kills_outright = kills_outright;
      world.submit(packed(12));
      world.wait(90s);
      world.scheduler().preempt(world.scheduler().tasks.front(), state);
      world.run_to_the_end();
      const bool is_requeued = state == State::pending;
      CHECK(jobs_in(world, State::failed) == (is_requeued ? 0 : 4 + 1));
      for (JobId id = 1; id <= 12; ++id)
        CHECK(world.job(id).attempts == (is_requeued && id > 4 && id <= 8 ? 2 : 1));
    }
  }
}

TEST_CASE("a hold reaches a task that was interrupted since rq last looked", "[pack]") {
  for (const bool was_seen_running : {false, true}) {
    World world;
    world.submit(packed(4));
    world.wait(30s);
    if (was_seen_running) world.pass();
    world.scheduler().preempt(world.scheduler().tasks.front(), State::pending);
    CHECK(world.set_hold({1}, true).at(0).kind == HoldOutcome::Kind::changed);
    make_passes(world, 3);
    CHECK(world.job(1).reason.kind == Reason::Kind::on_hold);
    CHECK(world.job(1).attempts == 1);
    CHECK(world.job(2).state == State::completed);
    world.set_hold({1}, false);
    world.run_to_the_end();
    CHECK(world.job(1).state == State::completed);
  }
}

TEST_CASE("a pack that a hold has emptied is cancelled, and not said to be on hold", "[pack]") {
  World world;
  world.submit(packed(2));
  const std::vector<HoldOutcome> outcomes = world.set_hold({1, 2, 3}, true);
  CHECK(outcomes.at(0).kind == HoldOutcome::Kind::changed);
  CHECK(outcomes.at(2).kind == HoldOutcome::Kind::left_alone);
  CHECK(outcomes.at(2).job.state == State::cancelled);
}

TEST_CASE("a budget's running total is right when its period begins in the middle of a pack", "[pack]") {
  World world;
  world.behaviour_of = [](const Job& job) {
    return Behaviour{.duration = job.id == 1 ? 20min : job.id == 2 ? 8min : 1min};
  };
  SubmitRequest request = packed(4, 30min);
  request.options.request.flags.time = 25min;
  world.submit(request);
  world.wait(9min);
  world.pass();
  const auto core_seconds = [](const Spending& spending) {
    double sum = 0;
    for (const auto& [labels, spent] : spending) sum += spent.cores;
    return std::llround(sum);
  };
  const Instant now = world.clock().now();
  CHECK(core_seconds(spending_since(world.ledger(), "test", "5m", now - 5min, now)) ==
        core_seconds(spending_within(world.ledger(), "test", {now - 5min, now}, now)));
}

TEST_CASE("the status says how many tasks the packs hold", "[pack]") {
  World world;
  world.submit(packed(12));
  world.run([](const Site& site) {
    CHECK(contains(status_heading(site_status(site)), "1 unfinished job, including 1 pack with 12 tasks;"));
  });
}

TEST_CASE("a pack that only waits for more tasks makes way for one that finds no room", "[pack]") {
  World world("[queue.a]\n[[limit]]\ncores = 4");
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 5s}; };
  world.begin_workflow();
  world.submit(packed(4), true);
  world.wait(5s);
  world.pass();
  world.wait(11s);
  world.pass();
  REQUIRE(jobs_in(world, State::completed) == 4);
  world.wait(1s);
  REQUIRE(world.scheduler().tasks.front().is_live());
  SubmitRequest other = packed(4);
  other.options.request.job_class = "other";
  world.submit(other, true);
  world.pass();
  world.wait(1s);
  CHECK_FALSE(world.scheduler().tasks.front().is_live());
}

TEST_CASE("a workflow that ends leaves alone the packs that another may still use", "[pack]") {
  World world;
  for (int workflows = 0; workflows < 2; ++workflows) {
    world.begin_workflow();
    world.submit(packed(1), true);
  }
  world.wait(5s);
  world.pass();
  world.run_to_the_end();
  const JobId shared = world.job(1).pack.value();
  REQUIRE(world.job(2).pack == shared);
  world.run([&](const Site& site) {
    Ledger& ledger = site.ledger();
    const Pack closed = find_pack(ledger, shared).value();
    ledger.run("UPDATE pack SET closed = NULL");
    ledger.run("UPDATE workflow SET ended = NULL, settled = 0");
    CHECK(dismiss_idle_packs(site, 1).empty());
    ledger.run("UPDATE workflow SET ended = ?", site.now());
    CHECK(dismiss_idle_packs(site, 3).empty());
    CHECK(dismiss_idle_packs(site, 1) == std::vector{shared});
    save_pack(ledger, closed);
  });
}

TEST_CASE("jobs that come later join a pack that has room", "[pack]") {
  World world;
  SubmitRequest request = packed(4);
  request.gathers = true;
  world.submit(request);
  world.pass();
  CHECK(pack_jobs(world).empty());
  world.wait(5s);
  world.pass();
  world.wait(30s);
  world.submit(request);
  world.pass();
  CHECK(jobs_in(world, State::deferred) == 0);
  world.run_to_the_end();
  CHECK(pack_jobs(world).size() == 1);
}

TEST_CASE("a ledger that is restored holds the tasks that were packed since its backup", "[pack]") {
  World world;
  SubmitRequest request = packed(4);
  request.gathers = true;
  world.submit(request);
  world.restore_backup_after([&] { make_passes(world, 1); });
  world.scheduler().tasks.clear();
  make_passes(world, 3);
  CHECK(world.scheduler().tasks.empty());
  CHECK(world.job(1).reason.kind == Reason::Kind::on_hold);
  CHECK(world.events("job_blocked") == 1);
}

TEST_CASE("an interrupted job is retried at its size, and not doubled if it is requeued after all",
          "[pack]") {
  World world;
  SubmitRequest request = request_for("victim");
  request.options.retries = 1;
  world.submit(request);
  world.wait(10s);
  Task& first = world.scheduler().tasks.front();
  world.scheduler().preempt(first, State::failed);
  world.pass();
  CHECK(world.job(1).state == State::pending);
  CHECK(world.job(1).grant == first.grant);
  world.scheduler().conditions.drained = {"a"};
  first.record.state = State::pending;
  make_passes(world, 1);
  CHECK(first.record.state == State::cancelled);
  world.scheduler().conditions.drained = {};
  world.run_to_the_end();
  CHECK(world.job(1).state == State::completed);
}

}  // namespace rq::simulator
