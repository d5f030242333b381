// A pool's leases, back-offs and pauses, which last too long for a command test to wait.
#include <optional>

#include "jobs/simulation.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/pools/status.hpp"

namespace rq::simulator {
namespace {

struct OtherLoginNode : os::Processes {
  std::string self() const override { return "login2/boot/77/1"; }
};

struct TendedPool {
  World world{R"(
      [queue.a]
      [pool.w]
      command = "work"
      demand = "count"
      time = "10d"
      backoff = "1h"
      max_failures = 2
      pause = "1d"
      min_lifetime = "10m")"};
  std::optional<Lease> others_lease;

  PoolStatus tend_after(Seconds delay) {
    world.wait(delay);
    const PassReport report = world.pass();
    PoolStatus status;
    world.run([&](const Site& site) { status = pool_statuses(site, report.pools).at(0); });
    return status;
  }

  void lease_to_another_node() {
    REQUIRE(
        others_lease.emplace(world.ledger(), world.clock(), OtherLoginNode(), "test", "pool w", 1h).held());
  }

  Strings events() const {
    Strings kinds;
    for (const Event& event : events_after(world.ledger(), "test", 0)) kinds.push_back(event.kind);
    return kinds;
  }
};

TEST_CASE_METHOD(TendedPool, "A lease from another login node holds until it expires", "[pools]") {
  world.demand = "2";
  lease_to_another_node();
  const PoolStatus leased = tend_after(59min);
  CHECK(leased.sent == 0);
  CHECK(leased.record.reason == "another rq-watch is tending it");
  CHECK(tend_after(1min).sent == 2);
}

TEST_CASE_METHOD(TendedPool, "A watcher that lost its lease sends nothing", "[pools]") {
  const auto stalled_demand = [&](const Pool&, const SiteSettings&) {
    world.wait(one_day);
    lease_to_another_node();
    return read_demand("3", "me");
  };
  PassReport report;
  world.run([&](const Site& site) { report = run_pass(site, PassScope::everything, stalled_demand); });
  CHECK(others_lease.has_value());
  CHECK(report.unreachable.empty());
  CHECK(count_by_state(world.ledger(), {}).empty());
  CHECK(world.scheduler().tasks.empty());
}

TEST_CASE_METHOD(TendedPool, "Early deaths back off, then pause the pool, and a pilot that lives clears it",
                 "[pools]") {
  using enum PoolStatus::Condition;
  world.demand = "3";
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = 1s, .exit_code = 1}; };
  CHECK(tend_after(0s).sent == 3);
  const PoolStatus failed = tend_after(1min);
  CHECK(failed.condition == backing_off);
  CHECK(failed.record.health.failures() == 1);
  CHECK_THAT(failed.record.reason, test::mentions("exit status 1"));
  CHECK(tend_after(59min).sent == 0);

  CHECK(tend_after(1min).sent == 1);
  const PoolStatus failed_again = tend_after(1min);
  CHECK(failed_again.condition == paused);
  CHECK(failed_again.record.health.resumes == world.clock().now() + one_day);
  CHECK_THAT(failed_again.record.reason, test::mentions("paused until"));
  CHECK(tend_after(23h).sent == 0);
  CHECK(events() == Strings{"pool_paused"});

  world.behaviour_of = [](const Job&) { return Behaviour{.duration = one_day}; };
  CHECK(tend_after(1h).sent == 1);
  world.demand = "2";
  CHECK(tend_after(11min).sent == 2);
  CHECK(tend_after(1min).running.size() == 3);
  CHECK(events() == Strings{"pool_paused", "pool_resumed"});
}

TEST_CASE("GPUs that a queue is not asked for still count, and still cover their work", "[pools]") {
  World world(
      "[queue.a]\nmax_gpus = 4\nunsent = ['gpus']\n[[limit]]\ngpus = 2\n"
      "[pool.w]\ncommand = 'w'\ndemand = 'd'\nstartup_time = '0s'");
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = one_day}; };
  world.demand = "count,gpus\n3,1";
  world.scheduler().conditions.drained = {"a"};
  make_passes(world, 3);
  CHECK(world.scheduler().tasks.size() == 2);
  CHECK(world.scheduler().tasks.at(0).record.held.gpus == 0);
  world.scheduler().conditions.drained.clear();
  make_passes(world, 3);
  CHECK(world.scheduler().tasks.size() == 2);
  CHECK((world.job(1).state == State::running && world.job(1).footprint.gpus == 1));
}

TEST_CASE("The status tells how long a pilot has been idle, and when it will go", "[pools]") {
  const bool has_backstop = GENERATE(false, true);
  World world(std::string("[queue.a]\n[pool.w]\ncommand = 'w'\ndemand = 'd'\ntime = '2h'\n") +
              "idle_timeout = '10m'\nstartup_time = '1d'\n" + (has_backstop ? "cancel_idle = true" : ""));
  world.behaviour_of = [](const Job&) { return Behaviour{.duration = one_day, .busy_for = 5min}; };
  using Times = std::pair<std::optional<Seconds>, std::optional<Seconds>>;
  const auto idle_and_leaves = [&] {
    Times times;
    world.run([&](const Site& site) {
      const PoolStatus status = pool_statuses(site, {}).at(0);
      const Pilot& pilot = status.running.at(0);
      times = {idle_time(pilot), time_to_leave(pilot, status, site.now())};
    });
    return times;
  };
  world.demand = "1";
  world.pass();
  make_passes(world, 1);
  CHECK(idle_and_leaves() == Times{});
  world.demand = "0";
  make_passes(world, 2);
  CHECK(idle_and_leaves().first == 0s);
  CHECK(idle_and_leaves().second > 110min);
  make_passes(world, 7);
  const auto [idle, leaves] = idle_and_leaves();
  CHECK((idle >= 4min && idle <= 5min));
  CHECK(leaves == 10min - idle.value());

  // Work that the worker does not take leaves it idle, but holds the backstop off.
  world.demand = "1";
  make_passes(world, 1);
  CHECK(idle_and_leaves().first == idle);
  CHECK((idle_and_leaves().second > 100min) == has_backstop);
}

}  // namespace
}  // namespace rq::simulator
