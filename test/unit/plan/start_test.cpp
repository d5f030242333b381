#include "rq/plan/start/start.hpp"

#include "rq/plan/start/start_advice.hpp"
#include "rq/site/snapshots.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

constexpr Instant noon = from_epoch(1'800'014'400);
constexpr NodeAmounts usual_node{32, GiB * 64};

ClusterSnapshot::Node node_in(const std::string& partition, NodeAmounts free, NodeAmounts size = usual_node) {
  return {{.partitions = {partition}, .size = size}, true, free};
}

NodeNeed job_in(const std::string& partition, Count cores, Seconds time = 1h) {
  return {.partitions = {partition}, .each = {cores, GiB}, .time = time};
}

// Two equal queues, of which `a` is the default, and one with more memory.
struct LivePlanner {
  explicit LivePlanner(const ClusterSnapshot& snapshot, const std::string& for_b = "")
      : profile(parse_profile("[site]\nrank = ['priority', 'prefer', 'charge', 'start', 'fit', 'load']\n"
                              "[queue.a]\ndefault = true\nmax_cores = 32\n[queue.big]\npriority = "
                              "-1\n[queue.b]\nmax_cores = 32\n" +
                                  for_b,
                              "profile.toml", {})
                    .checked()),
        book(profile) {
    book.cluster = {{snapshot, noon}};
  }

  ResolvedRequest resolved() const {
    ResolvedRequest made = resolve(profile, request);
    made.may_be_listed = true;
    return made;
  }
  Placement plan() const { return place(profile, resolved(), book); }
  std::string send() {
    const Placement placement = plan();
    admit(book, placement, request);
    return placement.partition();
  }
  std::string advice() const { return advice_to_start(plan(), profile, resolved(), book, nullptr); }

  Profile profile;
  LimitBook book;
  Request request{.flags = {.cores = 8, .mem = GiB, .time = 1h}};
};

ClusterSnapshot with_free_cores(Count in_a, Count in_b, Count in_big = 0) {
  return {
      {node_in("a", {in_a, GiB * 64}), node_in("b", {in_b, GiB * 64}), node_in("big", {in_big, GiB * 64})}};
}

}  // namespace

TEST_CASE("a node that is down, or has no core or memory left, has nothing free", "[start]") {
  const NodeAmounts size{16, GiB * 64, 4};
  ClusterSnapshot snapshot{{node_in("g", {0, GiB, 3}, size), node_in("g", {4, Bytes{}, 2}, size),
                            node_in("g", size, size), node_in("g", {2, GiB, 1}, size)}};
  snapshot.nodes[2].in_service = false;
  const Vacancies room(snapshot, noon);
  const FreeAmounts free = room.free_for({.partitions = {"g"}, .each = {1, MiB}});
  CHECK((free.cores == 2 && free.mem == GiB && free.gpus == 1));
  CHECK(room.fits({.partitions = {"g"}, .each = {1, MiB, 1}}) == 1);
  CHECK(room.fits(job_in("unseen", 1)) == std::nullopt);
}

TEST_CASE("each part of a job needs a node of its own, unless they may share", "[start]") {
  const Vacancies room({{node_in("a", usual_node), node_in("a", {4, GiB * 64}), node_in("a", {4, GiB * 64})}},
                       noon);
  NodeNeed need = job_in("a", 4);
  CHECK(room.fits(need) == 10);
  need.parts = 2;
  CHECK(room.fits(need) == 2);
  need.parts_share_nodes = true;
  CHECK(room.fits(need) == 5);
  CHECK(room.fits({.partitions = {"a"}, .each = {1}, .whole_nodes = true}) == 1);
}

TEST_CASE("room is kept for waiting jobs, and lent to one that ends before they start", "[start]") {
  ClusterSnapshot snapshot{{node_in("a", {20, GiB * 64})}, {{job_in("a", 4), 2}, {job_in("a", 32)}}};
  CHECK(Vacancies(snapshot, noon).fits(job_in("a", 1, 1min)) == 0);
  snapshot.waiting[1].expected_start = noon + 2h;
  const Vacancies room(snapshot, noon);
  CHECK((room.fits(job_in("a", 1, 2h)) == 12 && room.fits(job_in("a", 1, 3h)) == 0));
  CHECK((room.waiting_in("a") == 3 && room.free_for(job_in("a", 1)).cores == 0));
}

TEST_CASE("a long line for GPUs leaves the cores that its jobs will not need", "[start]") {
  const ClusterSnapshot snapshot{{node_in("g", {20, GiB * 64}, {32, GiB * 64, 4})},
                                 {{{.partitions = {"g"}, .each = {2, GiB, 1}}, 1000}}};
  CHECK(Vacancies(snapshot, noon).fits(job_in("g", 1)) == 12);
}

TEST_CASE("a burst fills the room that there is, and then the shorter line", "[start]") {
  ClusterSnapshot snapshot = with_free_cores(8, 16);
  snapshot.running = {{job_in("a", 24, 2h)}};
  LivePlanner planner(snapshot);
  Strings sent;
  while (sent.size() < 5) sent.push_back(planner.send());
  CHECK(sent == Strings{"a", "b", "b", "b", "b"});
}

TEST_CASE("a job stays in the default queue if that can start it, or if nothing is known", "[start]") {
  CHECK(LivePlanner(with_free_cores(8, 32)).plan().reasons.empty());
  CHECK(LivePlanner(with_free_cores(8, 32)).send() == "a");
  CHECK(LivePlanner({{node_in("b", usual_node)}}).send() == "a");
  LivePlanner blind(with_free_cores(0, 32));
  blind.book.cluster.reset();
  CHECK((blind.plan().has_choice && blind.send() == "a"));
}

TEST_CASE("a job is not made dearer, smaller or special to start sooner, and is told that it could be",
          "[start]") {
  const auto [for_b, drawback] = GENERATE(
      table<std::string, std::string>({{"charge.core = 2", "it costs more"},
                                       {"priority = -1\npreemptible = true", "it is pre-emptible"},
                                       {"default_time = '10m'", "it would give the job less time"}}));
  LivePlanner planner(with_free_cores(0, 32), for_b);
  planner.request.flags.time.reset();
  CHECK(planner.plan().partition() == "a");
  CHECK_THAT(planner.plan().reasons.at(0), test::mentions("queue b could start it now, but " + drawback));
}

TEST_CASE("the default queue with room beats a cheaper one without", "[start]") {
  CHECK(LivePlanner(with_free_cores(8, 0), "charge.core = 0.5").send() == "a");
  CHECK(LivePlanner(with_free_cores(0, 8), "charge.core = 0.5").send() == "b");
}

TEST_CASE("equal queues that are all full are listed, as far as their limits allow", "[start]") {
  LivePlanner planner(with_free_cores(0, 0, 32), "[[limit]]\nqueue = 'b'\njobs = 1");
  planner.book.cluster->takes_partition_lists = true;
  CHECK_THAT(planner.plan().reasons.back(), test::mentions("--queue big sends it there"));
  CHECK(planner.send() == "a,b");
  CHECK(planner.send() == "a");

  LivePlanner unlike(with_free_cores(0, 0), "account = 'other'");
  unlike.book.cluster->takes_partition_lists = true;
  CHECK(unlike.send() == "a");
}

TEST_CASE("the advice is the smallest change that starts a job", "[start]") {
  ClusterSnapshot snapshot = with_free_cores(0, 24);
  LivePlanner planner(snapshot);
  planner.request.flags.cores = 32;
  CHECK(planner.advice() == "with --cores 24 it would start now, in queue b");

  snapshot = with_free_cores(32, 0);
  for (ClusterSnapshot::Node& node : snapshot.nodes)
    node.kind.reservation = {noon + 200min, noon + 10h, true};
  LivePlanner before_maintenance(snapshot);
  before_maintenance.request.flags.time = 12h;
  CHECK_THAT(before_maintenance.advice(),
             test::mentions("with --time 3h it would start before the maintenance at "));
  CHECK(LivePlanner(with_free_cores(0, 0)).advice().empty());
}

TEST_CASE("a shared snapshot gives the same answers, and a damaged one none", "[start]") {
  ClusterSnapshot snapshot{{node_in("a", {20, GiB * 60}), node_in("b", usual_node)},
                           {{job_in("a", 32), 1, noon + 2h}}};
  snapshot.nodes[1].kind.reservation = {noon + 4h, noon + 5h, true};
  const Vacancies first(snapshot, noon);
  const std::string text = encode(SharedSnapshot{.cluster = first.cluster()});
  const Vacancies second(decode_snapshot(text)->cluster, noon);
  for (const NodeNeed& need : {job_in("a", 2), job_in("a", 2, 3h), job_in("b", 2), job_in("b", 2, 5h)})
    CHECK((second.fits(need) == first.fits(need) && second.line(need) == first.line(need)));
  CHECK((first.fits(job_in("a", 2)) == 10 && first.fits(job_in("b", 2, 5h)) == 0));
  CHECK(decode_snapshot(text.substr(0, text.size() / 2)) == nullptr);
  CHECK(decode_snapshot(text.substr(0, text.size() - 2)) == nullptr);
}

}  // namespace rq
