#include "rq/plan/planner.hpp"

#include <random>

#include "rq/model/apportion.hpp"
#include "support/test.hpp"

namespace rq {
namespace {

// Random profiles and requests, the same on every run.
class Dice {
 public:
  Count roll(Count least, Count most) { return least + static_cast<Count>(engine_() % (most - least + 1)); }
  bool one_in(Count odds) { return roll(1, odds) == 1; }
  template <typename T>
  std::optional<T> maybe(T value, Count odds = 2) {
    return one_in(odds) ? std::optional{value} : std::nullopt;
  }

  Profile profile() {
    Profile made;
    made.margin.mem = {.fraction = static_cast<double>(roll(0, 20)) / 100,
                       .step = MiB * (one_in(2) ? 1 : 128)};
    made.margin.time.extra = Seconds{roll(0, 1) * 300};
    for (Count left = roll(1, 4); left > 0; --left) made.queues.push_back(queue(std::to_string(left)));
    made.limits = {
        {.measure = Measure::cores, .allowed = static_cast<double>(roll(1, 300))},
        {.measure = Measure::gpus, .allowed = static_cast<double>(roll(0, 8)), .queue = Glob("1")}};
    return made;
  }

  Request request() {
    Size size{
        .nodes = maybe(roll(1, 3), 4), .gpus = maybe(roll(0, 3), 4), .time = maybe(Seconds{roll(1, 90'000)})};
    size.tasks = maybe(roll(1, 80), 4);
    (size.tasks ? size.cores_per_task : size.cores) = maybe(roll(1, size.tasks ? 4 : 40));
    if (one_in(3)) {
      size.mem_per_core = Bytes{roll(1, 5 * GiB.count())};
    } else {
      size.mem = maybe(Bytes{roll(1, 90 * GiB.count())});
    }
    size.exclusive = one_in(12);
    return {.flags = size};
  }

 private:
  Queue queue(const std::string& name) {
    Queue made{.name = name, .priority = roll(0, 1)};
    made.cores = {maybe(roll(1, 4), 6), roll(1, 64)};
    made.mem.max = maybe(MiB * roll(500, 128'000));
    made.gpus.max = roll(0, 4);
    made.time.max = maybe(Seconds{roll(600, 100'000)});
    made.nodes.max = roll(1, 6);
    made.mem_per_core = maybe(MiB * roll(500, 4000));
    made.whole_node = one_in(8);
    for (const char* resource : {"cores", "mem", "time", "gpus"}) {
      if (one_in(6)) made.clamp.emplace_back(resource);
    }
    return made;
  }

  std::mt19937_64 engine_{20'261'225};
};

template <typename T>
bool is_within(const std::optional<T>& value, const Bounds<T>& bounds) {
  return !value || (*value >= bounds.min.value_or(T{}) && *value <= bounds.max.value_or(*value));
}

bool is_within(const Grant& grant, const Queue& queue) {
  const bool pays_for_memory =
      !queue.mem_per_core || !grant.mem || *grant.mem <= *queue.mem_per_core * grant.cores;
  return is_within<Count>(grant.cores, queue.cores) && is_within(grant.mem, queue.mem) &&
         is_within<Count>(grant.gpus, queue.gpus) && is_within(grant.time, queue.time) &&
         is_within<Count>(grant.nodes, queue.nodes) && pays_for_memory;
}

bool covers(const Grant& grant, const Grant& asked, const Queue& queue) {
  const auto unless_clamped = [&](const char* name, bool enough) { return enough || has(queue.clamp, name); };
  const bool mem_follows_clamped_cores = asked.mem_per_core && has(queue.clamp, "cores");
  return grant.layout.tasks == asked.layout.tasks &&
         unless_clamped("cores", grant.total_cores() >= asked.total_cores()) &&
         unless_clamped("mem", grant.total_mem() >= asked.total_mem() || mem_follows_clamped_cores) &&
         unless_clamped("gpus", grant.gpus >= asked.gpus) && unless_clamped("time", grant.time >= asked.time);
}

}  // namespace

TEST_CASE("a grant is never above a maximum or a limit, nor below the request unless clamped", "[plan]") {
  Dice dice;
  std::map<Placed, Count> outcomes;
  for (int round = 0; round < 1000; ++round) {
    const Profile profile = dice.profile();
    LimitBook book(profile);
    double cores = 0;
    double gpus_in_first_queue = 0;
    for (int job = 0; job < 12; ++job) {
      const Request request = dice.request();
      const ResolvedRequest resolved = resolve(profile, request);
      const Placement placement = place(profile, resolved, book);
      ++outcomes[placement.status];
      CAPTURE(round, job, describe(resolved.requested), describe(placement.grant));
      // Whether a job can ever run does not depend on what is committed.
      REQUIRE((placement.status == Placed::no_fit) ==
              (place(profile, resolved, LimitBook(profile)).status == Placed::no_fit));
      if (placement.status != Placed::yes) continue;
      REQUIRE(is_within(placement.grant, *placement.queue));
      REQUIRE(covers(placement.grant, resolved.requested, *placement.queue));
      admit(book, placement, request);
      cores += static_cast<double>(placement.grant.total_cores());
      if (placement.queue->name == "1")
        gpus_in_first_queue += static_cast<double>(placement.grant.total_gpus());
    }
    REQUIRE(cores <= profile.limits[0].allowed);
    REQUIRE(gpus_in_first_queue <= profile.limits[1].allowed);
  }
  for (const Placed status : {Placed::yes, Placed::full, Placed::no_fit}) CHECK(outcomes[status] > 500);
}

TEST_CASE("the load of a queue is that of its fullest resource", "[plan]") {
  const auto less_loaded = [](const Footprint& in_a, const Footprint& in_b, const std::string& limits = "") {
    const std::string node = "max_cores = 32\nmax_mem = '128G'\nmax_gpus = 4\n";
    const Profile profile =
        parse_profile("[queue.a]\n" + node + "[queue.b]\n" + node + limits, "profile", {}).checked();
    LimitBook book(profile);
    book.commit({.queue = "a"}, amounts_of(in_a));
    book.commit({.queue = "b"}, amounts_of(in_b));
    const Request request{.flags = {.mem = GiB}};
    return place(profile, resolve(profile, request), book).queue->name;
  };
  CHECK(less_loaded({.cores = 9}, {.cores = 8}) == "b");
  CHECK(less_loaded({.cores = 1, .mem = GiB * 100}, {.cores = 8, .mem = GiB * 8}) == "b");
  CHECK(less_loaded({.cores = 1, .gpus = 2}, {.cores = 8}) == "b");
  CHECK(less_loaded({.cores = 100}, {.cores = 1, .gpus = 1}) == "b");
  CHECK(less_loaded({.cores = 8, .mem = GiB * 2}, {.cores = 8, .mem = GiB}) == "b");
  const auto limits = [](const std::string& for_a, const std::string& for_b) {
    return "[[limit]]\nqueue = 'a'\n" + for_a + "\n[[limit]]\nqueue = 'b'\n" + for_b;
  };
  CHECK(less_loaded({.cores = 8}, {.cores = 16}, limits("cores = 10", "cores = 100")) == "b");
  CHECK(less_loaded({.gpus = 1}, {.gpus = 2}, limits("gpus = 2", "gpus = 16")) == "b");
  CHECK(less_loaded({.mem = GiB * 8}, {.mem = GiB * 9}, limits("mem = '10G'", "mem = '1T'")) == "b");
  CHECK(less_loaded({.cores = 8}, {.cores = 16}, limits("cores = 10", "gpus = 100")) == "a");
}

TEST_CASE("the parts of any split of a run sum to the whole", "[plan]") {
  Dice dice;
  for (int round = 0; round < 5000; ++round) {
    const Instant started = from_epoch(dice.roll(1000, 2000));
    const Instant ended = started + Seconds{dice.roll(0, 1) * dice.roll(0, 5000)};
    const Count amount = dice.roll(0, 1'000'000'000'000);
    Count sum = 0;
    for (Instant from = distant_past; from <= ended;) {
      const Instant until = from + Seconds{dice.roll(1, 900)};
      sum += apportion(amount, started, ended, {from, until});
      from = until;
    }
    REQUIRE(sum == amount);
  }
}

}  // namespace rq
