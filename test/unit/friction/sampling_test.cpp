// Samples of the queue, as they grow old.
#include "jobs/simulation.hpp"
#include "rq/friction/sample_store.hpp"
#include "rq/friction/sources.hpp"
#include "rq/jobs/match.hpp"

namespace rq::simulator {
namespace {

TEST_CASE("Gaps between samples are not counted as quiet", "[friction]") {
  World world;
  const Instant now = world.clock().now();
  remember_topology(world.ledger(), "test", {.node_groups = {{{"a"}, 8}}}, now);
  const auto sample = [&](Seconds age, Count busy, Count waiting, Count held_back) {
    add_sample(world.ledger(), "test", now - age,
               {{"a",
                 {.busy_cores = busy,
                  .my_cores = 4,
                  .others_waiting = waiting,
                  .others_blocked = waiting,
                  .capacity = 8,
                  .my_held_back_cores = held_back}}});
  };
  sample(120min, 8, 6, 0);
  sample(115min, 8, 6, 0);
  sample(60min, 4, 0, 12);

  const FrictionQuery query{
      .range = {now - 4h, now}, .now = now, .options = {.source = FrictionSource::samples}};
  Friction found;
  world.run([&](const Site& site) {
    const auto this_site = [found_site = &site]() -> const Site& { return *found_site; };
    found = find_friction(site.ledger(), site.profile(), this_site, query, {}).overall.friction;
  });
  CHECK(found.total.observed_hours == Approx(0.25));
  CHECK(found.coverage() == Approx(1.0 / 16));
  CHECK(found.total.share_hours == Approx(0.5));
  CHECK(found.idle_held_back_core_hours.value() == Approx(1.0 / 3));
}

TEST_CASE("A courtesy limit applies without a recent sample", "[friction]") {
  World world("[queue.a]\n[[limit]]\ncores = 1\nothers_waiting = 1000");
  world.scheduler().conditions.topology = {.node_groups = {{{"a"}, 8}}};
  const auto status_for_two_cores = [&] {
    MatchRequest request{.options = request_for("wide").options};
    request.options.request.flags.cores = 2;
    Exit status = Exit::done;
    world.run(
        [&](const Site& site) { status = match(site, request, {.placed = [](const PlacementRow&) {}}); });
    return status;
  };
  CHECK(status_for_two_cores() == Exit::full);
  world.pass();
  CHECK(status_for_two_cores() == Exit::done);
  world.wait(2h);
  CHECK(status_for_two_cores() == Exit::full);
}

}  // namespace
}  // namespace rq::simulator
