#include "rq/pools/plan.hpp"

#include <random>

#include "rq/pools/demand.hpp"
#include "rq/pools/health.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

constexpr Instant pool_noon = from_epoch(1'800'000'000);

// A pool whose pilots are sent, and then wait.
struct PoolBench {
  explicit PoolBench(const std::string& keys, const std::string& more = "")
      : profile(parse_profile("[queue.cpu]\nmax_cores = 16\nmax_mem = '32G'\nmax_nodes = 4\n"
                              "[queue.gpu]\nmin_gpus = 1\nmax_gpus = 4\nmax_cores = 16\nmax_mem = '64G'\n" +
                                  more + "\n[pool.w]\ncommand = 'w'\ndemand = 'd'\n" + keys,
                              "profile.toml", {})
                    .checked()) {}

  PoolPlan pass(const std::string& demand) {
    const std::vector<DemandRow> rows = read_demand(demand, "me");
    LimitBook book(profile);
    PoolPlan plan = plan_pool(profile, profile.pools.front(),
                              {.demand = rows, .pilots = pilots, .now = pool_noon, .user = "me"}, book);
    std::erase_if(pilots,
                  [&](const Pilot& pilot) { return std::ranges::count(plan.cancel, pilot.job.id) > 0; });
    for (const auto& [request, grant] : plan.send) {
      const Grant asked = resolve(profile, request).requested;
      pilots.push_back({{.id = ++last_id,
                         .state = GuardedState(State::pending),
                         .user = "me",
                         .requested = {.cores = asked.cores, .mem = asked.mem, .gpus = asked.gpus},
                         .grant = grant,
                         .queue = request.queues.front()}});
    }
    return plan;
  }

  void start(std::size_t count, Seconds ago) {
    for (Pilot& pilot : std::span(pilots).first(count)) {
      pilot.job.state = GuardedState(State::running);
      pilot.job.started = pool_noon - ago;
    }
  }

  Profile profile;
  std::vector<Pilot> pilots;
  JobId last_id = 0;
};

}  // namespace

TEST_CASE("GPU and large-memory work is served first, unless the order says otherwise", "[pools]") {
  const std::string rows = "cores,mem,gpus\n8,1G,0\n1,20G,0\n1,1G,1\n";
  const PoolPlan plan = PoolBench("max_pending = 2").pass(rows);
  CHECK(plan.send.at(0).grant.gpus == 1);
  CHECK(plan.send.at(1).grant.mem == GiB * 20);
  CHECK(plan.covered == 2);
  CHECK(PoolBench("order = []").pass(rows).send.at(0).grant.cores == 8);
  CHECK(PoolBench("order = ['-cores', '-mem']").pass(rows).send.at(0).grant.gpus == 1);
  CHECK_THAT(error_of([] { PoolBench("order = ['size']"); }), mentions("cannot order by 'size'"));
}

TEST_CASE("fixed pilots are packed, with the margin on the work alone", "[pools]") {
  PoolBench bench("cores = 8\nmem = '8G'", "[margin]\nmem = '100%'");
  const PoolPlan plan = bench.pass("cores,mem,count\n1,1G,9\n1,5G,1\n");
  CHECK(plan.send.size() == 3);
  CHECK(plan.send.at(0).grant.mem == GiB * 8);
  CHECK(plan.no_fit == 1);
  CHECK_THAT(plan.misfits.at(0), mentions("a pilot would have only 8 cores, 8G"));
}

TEST_CASE("a pilot has disk for the work that is packed into it", "[pools]") {
  const std::string wide = "[queue.wide]\nmax_cores = 32\nmax_mem = '64G'\n";
  const auto disks = [&](const std::string& keys, const std::string& rows, const std::string& more = "") {
    PoolBench bench(keys + "\nqueues = 'wide'", wide + more);
    std::vector<Count> gigabytes;
    for (const NewPilot& pilot : bench.pass("count,cores,mem,disk\n" + rows).send) {
      CHECK(pilot.request.flags.disk == pilot.grant.disk);
      gigabytes.push_back(pilot.grant.disk.value_or(Bytes{}).in(GiB));
    }
    return gigabytes;
  };
  using Sizes = std::vector<Count>;
  CHECK(disks("cores = 32", "64,1,1G,2G") == Sizes{64, 64});
  CHECK(disks("whole_node = true", "64,1,1G,2G") == Sizes{64, 64});
  CHECK(disks("", "64,1,1G,2G", "whole_node = true") == Sizes{64, 64});
  CHECK(disks("cores = 32", "1,1,1G,2G") == Sizes{64});
  CHECK(disks("cores = 32", "30,1,1G,\n2,1,1G,100G\n32,1,1G,") == Sizes{200, 0});
  CHECK(disks("cores = 32", "64,1,1G,2G", "max_disk = '51G'") == Sizes{50, 50, 50});
  CHECK(disks("cores = 32\ndisk = '32G'", "64,1,1G,2G") == Sizes{32, 32, 32, 32});
  CHECK(disks("", "2,1,1G,2G") == Sizes{2, 2});
  CHECK(disks("whole_node = true", "1,1,1G,60G", "max_disk = '51G'").empty());
}

TEST_CASE("the part of a size that a pool leaves open is the most that a queue has", "[pools]") {
  const PoolPlan plan = PoolBench("cores = 16").pass("count,mem\n12,5G");
  REQUIRE(plan.send.size() == 2);
  CHECK(plan.send[0].grant.mem == GiB * 30);
  CHECK(PoolBench("mem = '32G'").pass("count,mem\n1,1G").send.at(0).grant.cores == 16);
}

TEST_CASE("GPU pilots are sent only for work that may need a GPU", "[pools]") {
  const std::string keys = GENERATE("gpus = 4", "gpus = 4\ncores = 16\nmem = '32G'");
  const std::string classes = "[class.train]\ngpus = 1\n[class.prepare]\ncores = 2";
  for (const char* rows : {"count,gpus\n8,0", "count,gpus\n8,", "count,class\n8,prepare"}) {
    const PoolPlan plan = PoolBench(keys, classes).pass(rows);
    CHECK((plan.send.empty() && plan.no_fit == 8));
    CHECK_THAT(plan.misfits.at(0), mentions("it needs no GPU"));
  }
  for (const char* rows : {"1", "count,cores\n1,1", "count,gpus\n1,1", "count,class\n1,train"})
    CHECK(PoolBench(keys, classes).pass(rows).send.at(0).grant.gpus == 4);
}

TEST_CASE("work without GPUs may share a GPU pilot, but does not keep one", "[pools]") {
  PoolBench bench("gpus = 4\ncores = 16");
  const PoolPlan mixed = bench.pass("count,gpus\n40,0\n2,1");
  CHECK((mixed.send.size() == 1 && mixed.covered == 16 && mixed.no_fit == 26));
  CHECK(bench.pass("count,gpus\n40,0").cancel.size() == 1);
}

TEST_CASE("whole nodes wait for enough work, and are packed node by node", "[pools]") {
  PoolBench bench("whole_node = true\nnodes = 2\nmin_utilization = '50%'\nqueues = 'cpu'");
  CHECK_THAT(bench.pass("15").reason, mentions("min_utilization of 50%"));
  CHECK(bench.pilots.empty());
  CHECK(bench.pass("47").covered == 32);
  CHECK(bench.pass("cores,count\n9,3").send.empty());
  CHECK(bench.pass("cores,count\n9,4").send.size() == 1);
}

TEST_CASE("a pilot is never smaller than its work", "[pools]") {
  PoolBench bench("time = '1h'", "[queue.clamps]\npriority = 9\nmax_cores = 2\nclamp = ['cores']");
  const PoolPlan plan = bench.pass("cores,time\n4,3h\n");
  CHECK(plan.send.at(0).request.queues == Strings{"cpu"});
  CHECK(plan.send.at(0).grant.time == 3h);
  CHECK(bench.pass("cores\n17\n").no_fit == 1);
  CHECK(PoolBench("cores = 4\ntime = '1h'").pass("time\n3h\n").no_fit == 1);
}

TEST_CASE("starting pilots hold new ones back, but never get waiting ones cancelled", "[pools]") {
  PoolBench bench("max_allocations = 12");
  bench.pass("10");
  bench.start(5, 10s);
  CHECK(bench.pass("10").send.empty());
  CHECK(bench.pass("5").cancel.empty());
  bench.start(5, 10min);
  const PoolPlan later = bench.pass("10");
  CHECK(later.send.size() == 2);
  CHECK(later.reason == "max_allocations of 12 is reached");
  CHECK(bench.pass("0").cancel.size() == 7);
}

TEST_CASE("a waiting pilot is kept for other work only if that is worth it", "[pools]") {
  PoolBench bench("");
  bench.pass("cores,gpus\n8,0\n1,1\n");
  CHECK(bench.pass("6").cancel == std::vector<JobId>{1});
  CHECK(bench.pilots.size() == 1);
  CHECK(bench.pass("1").cancel == std::vector<JobId>{2});
}

TEST_CASE("a pass with unchanged demand changes nothing", "[pools]") {
  std::mt19937 random(GENERATE(range(1U, 21U)));
  for (const char* keys : {"", "order = []", "gpus = 2\ncores = 16", "cores = 12\nmem = '20G'", "cores = 8",
                           "whole_node = true", "nodes = 3", "whole_node = true\nmin_utilization = 0.9",
                           "cores = 16\nmem = '24G'\nmin_utilization = 0.7"}) {
    std::string rows = "cores,mem_mb,gpus,disk,count\n";
    for (int row = 0; row < 20; ++row) {
      rows += std::to_string(1 + random() % 9) + "," + std::to_string(500 * (1 + random() % 30)) +
              (random() % 5 == 0 ? ",1," : ",0,") + std::to_string(1 + random() % 50) + "G," +
              std::to_string(random() % 7) + "\n";
    }
    CAPTURE(keys, rows);
    PoolBench bench(keys);
    const PoolPlan first = bench.pass(rows);
    const PoolPlan second = bench.pass(rows);
    CHECK(!first.send.empty());
    CHECK(second.send.size() + second.cancel.size() == 0);
    CHECK(second.covered >= first.covered);
  }
}

TEST_CASE("only a pilot's own early end counts against its pool", "[pools]") {
  const auto failures_after = [](const std::vector<PilotFate>& fates, Count demand = 5) {
    PoolHealth health;
    judge_pilots(health, {}, fates, {pool_noon, 10, demand});
    return health.failures();
  };
  const PilotFate died{.state = State::failed, .lifetime = 3s};
  const PilotFate left{.state = State::completed, .lifetime = 3s, .demand_when_sent = 5};
  CHECK(failures_after({died, died}) == 1);
  CHECK(failures_after({died, {.state = State::running}}) == 0);
  CHECK(failures_after({{.state = State::failed, .interrupted = true}}) == 0);
  CHECK(failures_after({{.state = State::cancelled}, {.state = State::lost}}) == 0);
  CHECK(failures_after({{.state = State::failed, .lifetime = 1h}}) == 0);
  CHECK(failures_after({left}) == 1);
  CHECK(failures_after({left}, 4) == 0);
}

TEST_CASE("the back-off doubles and ends in a pause", "[pools]") {
  PoolHealth health;
  for (const Seconds wait : {60s, 120s, 240s, 480s, 21'600s}) {
    CHECK_FALSE(health.paused);
    note_refusal(health, {}, "no", {.now = pool_noon});
    CHECK(health.resumes == pool_noon + wait);
  }
  CHECK(health.paused);
  note_acceptance(health);
  CHECK_FALSE(health.holds_back(pool_noon));
}

TEST_CASE("work that has just begun ends an idle spell", "[pools]") {
  const Pool pool{.idle_timeout = 10min};
  const auto idles_out = [&](Milliseconds last_cpu) {
    Pilot pilot{{.grant = Grant{}, .started = pool_noon}};
    for (const CpuReading reading : {CpuReading{pool_noon + 1min, 60s}, CpuReading{pool_noon + 10min, 61s},
                                     CpuReading{pool_noon + 11min, last_cpu}}) {
      CHECK_FALSE(has_idled_out(pilot, pool));
      pilot.load.asked = reading.time;
      add_load_reading(pilot.load, pilot, reading, pool, true);
    }
    CHECK(*pilot.load.busy_cores == Approx(static_cast<double>((last_cpu - 61s).count()) / 60'000));
    return has_idled_out(pilot, pool);
  };
  CHECK(idles_out(62s));
  CHECK_FALSE(idles_out(71s));
}

}  // namespace rq::test
