#include "rq/pools/sharing.hpp"

#include "jobs/simulation.hpp"
#include "rq/pools/status.hpp"

namespace rq::simulator {
namespace {

// Two pools with one demand command, whose pilots wait until the queue is opened.
struct SharedPools {
  SharedPools(const std::string& first, const std::string& second)
      : world("[queue.a]\nmax_gpus = 4\n[pool.first]\ncommand = 'w'\ndemand = 'count'\n" + first +
              "\n[pool.second]\ncommand = 'w'\ndemand = 'count'\n" + second) {
    world.scheduler().conditions.drained = {"a"};
    world.behaviour_of = [](const Job&) { return Behaviour{.duration = one_day}; };
  }

  /// Makes a pass, and gives each pool's pilots that wait or run.
  std::pair<Count, Count> tend(const std::string& demand) {
    world.demand = demand;
    world.wait(1min);
    const PassReport report = world.pass();
    world.run([&](const Site& site) { statuses = pool_statuses(site, report.pools); });
    const auto pilots = [](const PoolStatus& pool) { return pool.waiting + std::ssize(pool.running); };
    return {pilots(statuses.at(0)), pilots(statuses.at(1))};
  }

  World world;
  std::vector<PoolStatus> statuses;
};

using PilotCounts = std::pair<Count, Count>;

TEST_CASE("Pools with one demand command cover it once between them", "[pools]") {
  SharedPools pools("max_pending = 4", "");
  CHECK(pools.tend("3") == PilotCounts{3, 0});
  CHECK_THAT(pools.statuses[1].record.reason,
             test::mentions("3 units of the shared demand covered by first"));
  CHECK(pools.tend("10") == PilotCounts{4, 6});
  CHECK(pools.tend("10") == PilotCounts{4, 6});
  CHECK((pools.statuses[0].record.demand == 4 && pools.statuses[1].record.demand == 6));
  CHECK(pools.tend("5") == PilotCounts{4, 1});
  CHECK(pools.tend("0") == PilotCounts{0, 0});
}

TEST_CASE("Work that names no GPU goes to the pool without them", "[pools]") {
  SharedPools pools("gpus = 4", "");
  CHECK(pools.tend("cores,count\n1,3") == PilotCounts{0, 3});
}

TEST_CASE("A later pool's waiting pilots keep their place when an earlier pool has room again", "[pools]") {
  SharedPools pools("max_per_pass = 2", "");
  CHECK(pools.tend("10") == PilotCounts{2, 8});
  CHECK(pools.tend("10") == PilotCounts{2, 8});
  CHECK(pools.tend("11") == PilotCounts{3, 8});
}

TEST_CASE("Pilots that are starting in one pool get none cancelled in another", "[pools]") {
  SharedPools pools("cores = 4\nmax_allocations = 2\nstartup_time = '1h'", "cores = 4");
  CHECK(pools.tend("16") == PilotCounts{2, 2});
  pools.world.scheduler().conditions.drained.clear();
  CHECK(pools.tend("8") == PilotCounts{2, 2});
  CHECK(pools.statuses[0].starting == 2);
  CHECK(pools.statuses[1].waiting == 2);
}

TEST_CASE("A GPU pool and a CPU pool each take their own part of one demand", "[pools]") {
  SharedPools pools("gpus = 4\ncores = 4", "cores = 8");
  for (int pass = 0; pass < 2; ++pass) CHECK(pools.tend("count,gpus\n16,0\n4,1") == PilotCounts{1, 2});
  CHECK((pools.statuses[0].record.no_fit == 0 && pools.statuses[1].record.no_fit == 0));
}

TEST_CASE("A shared demand command runs once, and its failure stops all its pools", "[pools]") {
  SharedPools pools("", "");
  Count calls = 0;
  const auto failing = [&](const Pool&, const SiteSettings&) -> std::vector<DemandRow> {
    ++calls;
    throw Error("no server");
  };
  PassReport report;
  pools.world.run([&](const Site& site) { report = run_pass(site, PassScope::everything, failing); });
  CHECK(calls == 1);
  CHECK(report.pools.pools.at(1).record.demand_error == "no server");
}

TEST_CASE("Pools share a demand only if its command cannot tell them apart, or by demand_from", "[pools]") {
  const test::ScratchFolder folder;
  folder.write_program("by-pool", "cat $RQ_POOL.csv");
  folder.write_program("plain", "cat all.csv");
  const auto share = [&](const std::string& first, const std::string& second) {
    const std::string common = "command = 'w'\ndirectory = '.'\n";
    const Profile profile = parse_profile("[pool.a]\n" + common + first + "\n[pool.b]\n" + common + second,
                                          folder.path() / "profile.toml", {})
                                .checked();
    return demand_owners(profile).at(1) == profile.pools.data();
  };
  const auto share_with = [&](const std::string& both) { return share(both, both); };
  CHECK(share_with("demand = './plain'"));
  CHECK_FALSE(share_with(""));
  CHECK_FALSE(share_with("demand = 'cat $RQ_POOL.csv'"));
  CHECK_FALSE(share_with("demand = 'bash \"by-pool\"|sort'"));
  CHECK_FALSE(share("demand = './plain'", "demand = './plain'\nenv.SERVER = 'other'"));
  CHECK(share("demand = './plain'", "demand_from = 'a'\nenv.SERVER = 'other'"));
  CHECK_THAT(test::error_of([&] { share("demand_from = 'b'", "demand = 'x'"); }),
             test::mentions("must name an earlier pool"));
  CHECK_THAT(test::error_of([&] { share("demand = 'x'", "demand = 'x'\ndemand_from = 'a'"); }),
             test::mentions("either"));
}

}  // namespace
}  // namespace rq::simulator
