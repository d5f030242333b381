#include "rq/usage/waste/waste.hpp"

#include "support/test.hpp"

namespace rq::test {
namespace {

EndedAttempt hour_on_eight_cores(State state, Bytes mem, Bytes peak) {
  return {
      .run = {.elapsed = 1h, .state = state, .cores = 8, .nodes = 1, .mem = mem, .cpu = 8h, .peak_mem = peak},
      .time_limit = 2h,
      .requested_cores = 8};
}

TEST_CASE("use beyond the grant hides no other job's waste", "[waste]") {
  Waste waste;
  waste.add(hour_on_eight_cores(State::completed, GiB * 4, GiB * 40));
  waste.add(hour_on_eight_cores(State::completed, GiB * 4, GiB));
  CHECK(waste.mem.unused() == 3);
  CHECK(waste.mem.efficiency() == 5.0 / 8);
}

TEST_CASE("a run of no length has no efficiency", "[waste]") {
  EndedAttempt attempt = hour_on_eight_cores(State::completed, GiB, GiB);
  attempt.run.elapsed = 0s;
  Waste waste;
  waste.add(attempt);
  CHECK_FALSE(waste.cpu.efficiency());
  CHECK_FALSE(waste.mem.efficiency());
}

TEST_CASE("a retry that succeeded shows what the killed run needed", "[waste]") {
  WasteDiagnosis diagnosis;
  diagnosis.add(hour_on_eight_cores(State::out_of_memory, GiB * 4, GiB));
  diagnosis.add(hour_on_eight_cores(State::completed, GiB * 8, GiB * 5));
  CHECK(diagnosis.fix() == "1 of 2 runs ran out of memory at 4G: --mem 6G or --retry 2");
}

TEST_CASE("only cores that memory explains count as paid for memory", "[waste]") {
  EndedAttempt attempt = hour_on_eight_cores(State::completed, GiB * 10, GiB);
  attempt.requested_cores = 1;
  CHECK_FALSE(cores_for_memory(attempt));
  attempt.planned_cores = 7;
  CHECK(cores_for_memory(attempt) == 6);
  attempt.mem_per_core = GiB * 2;
  CHECK(cores_for_memory(attempt) == 4);
  attempt.whole_nodes = true;
  CHECK(cores_for_memory(attempt) == 0);
}

}  // namespace
}  // namespace rq::test
