#include "rq/agent/gpus.hpp"
#include "rq/agent/measurements.hpp"
#include "rq/jobs/reconcile.hpp"
#include "support/test.hpp"

namespace rq {

TEST_CASE("an order keeps any text, and no part of a line is taken for one", "[agent]") {
  const Order order{.ticket = 3,
                    .job = 9,
                    .mem = GiB,
                    .files = {"/a\tb", "out\n.", ""},
                    .variables = {"A=\\t"},
                    .argv = {"run", "", ".", "\xff\r"}};
  const std::string line = encode(order);
  CHECK(decode_order(line.substr(0, line.size() - 1)) == order);
  for (std::size_t length = 0; length + 1 < line.size(); ++length)
    CHECK_FALSE(decode_order(line.substr(0, length)));
}

TEST_CASE("a job's GPUs are found by index or UUID, or are all that it can see", "[agent]") {
  const GpuListing node =
      read_gpu_listing("0, GPU-aa11, 10, 100\n1, GPU-bb22, [N/A], 200\nNo devices were found\n");
  CHECK(own_gpus(node, {"1"}, 1).at(0).mem == MiB * 200);
  CHECK(own_gpus(node, {"GPU-aa"}, 1).at(0).percent == 10);
  CHECK(own_gpus(node, {"4", "5"}, 2).size() == 2);
  CHECK(own_gpus(node, {}, 1).empty());
  CHECK(own_gpus(node, {"MIG-1", "MIG-2"}, 2).empty());
}

TEST_CASE("GPU time is unknown once most calls have failed", "[agent]") {
  GpuTally tally;
  tally.add({{"0", "a", 50}, {"1", "b", 0}}, 10s);
  tally.add({{"0", "a", 100}, {"1", "b", 0}}, 40s);
  Reading reading;
  tally.fill(reading, 40s);
  CHECK(reading.gpu_time == 35s);
  CHECK(reading.gpu_idle == 30s);
  tally.add({}, 100s);
  tally.fill(reading = {}, 100s);
  CHECK(reading == Reading{});
}

TEST_CASE("a measurement replaces the scheduler's peak only if it has seen the whole job", "[agent]") {
  const Instant start = from_epoch(1'700'000'000);
  const Run billed{
      .started = start, .ended = start + 1h, .elapsed = 1h, .nodes = 1, .cpu = 1h, .peak_mem = GiB * 8};
  Run measured = billed;
  measured.peak_mem = GiB;
  const auto peak = [&](Run run) {
    take_measurement(run, {&measured, 1});
    return run.peak_mem;
  };
  CHECK(peak(billed) == GiB);
  Run wide = billed;
  wide.nodes = 2;
  CHECK(peak(wide) == GiB * 8);
  measured.cpu = 1s;
  CHECK(peak(billed) == GiB * 8);
}

TEST_CASE("a job that its scheduler's own warning ends has run out of time", "[agent]") {
  const Instant start = from_epoch(1'700'000'000);
  const auto state_after = [&](Seconds elapsed, int status) {
    Job job{.state = GuardedState(State::running), .grant = Grant{.time = 1h}, .retries_left = 1};
    const Observation seen{.state = State::failed,
                           .runs = {{.started = start,
                                     .ended = start + elapsed,
                                     .elapsed = elapsed,
                                     .state = State::failed,
                                     .exit_code = status}},
                           .settled = true};
    std::vector<Attempt> attempts;
    reconcile(job, attempts, {.seen = &seen, .now = start + 2h}, Profile{});
    return State{job.state};
  };
  CHECK(state_after(59min, 140) == State::timeout);
  CHECK(state_after(59min, 1) == State::failed);
  CHECK(state_after(30min, 140) == State::failed);
}

}  // namespace rq
