#include "rq/usage/waste/diagnosis.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

EndedAttempt hour_on_eight_cores(State state, Bytes mem, Bytes peak) {
  EndedAttempt attempt;
  attempt.run = {
      .elapsed = 1h, .state = state, .cores = 8, .nodes = 1, .mem = mem, .cpu = 8h, .peak_mem = peak};
  attempt.time_limit = 2h;
  attempt.requested_cores = 8;
  attempt.hourly_charge = 8;
  return attempt;
}

std::string fix_for(const std::vector<EndedAttempt>& attempts) {
  const auto ledger = Ledger::scratch();
  const Profile profile;
  AdviceSource source(*ledger, profile, nullptr);
  WasteDiagnosis diagnosis;
  for (const EndedAttempt& attempt : attempts) diagnosis.add(attempt);
  return describe_fix(diagnosis, {}, true, source);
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
  EndedAttempt retry = hour_on_eight_cores(State::completed, GiB * 8, GiB * 5);
  retry.is_first = false;
  retry.may_retry = true;
  CHECK(fix_for({hour_on_eight_cores(State::out_of_memory, GiB * 4, GiB), retry}) ==
        "1 of 2 runs ran out of memory at 4G: --mem 6G");
}

TEST_CASE("a job that works on one of its nodes is told so, and a peak alone is no efficiency", "[waste]") {
  EndedAttempt wide = hour_on_eight_cores(State::completed, GiB * 8, GiB * 7);
  wide.run.nodes = 8;
  wide.run.cpu = 1h;
  CHECK(fix_for({wide}) == "kept 1.0 of 8 cores busy: use fewer nodes, or start work on each");
  EndedAttempt traced;
  traced.run = {.elapsed = 1h, .state = State::completed, .peak_mem = GiB};
  CHECK(fix_for({traced}) == "peaked at 1G; what it asked for is not known");
}

TEST_CASE("a pilot that is cancelled or runs out of time has done nothing wrong", "[waste]") {
  for (const State state : {State::cancelled, State::timeout}) {
    EndedAttempt pilot = hour_on_eight_cores(state, GiB, MiB * 900);
    pilot.is_pilot = true;
    CHECK(fix_for({pilot}) == "nothing to change");
    pilot.run.cpu = 2h;
    CHECK(fix_for({pilot}) == "pilots kept 25% of their cores busy: let idle workers leave sooner");
    Waste waste;
    waste.add(pilot);
    CHECK((waste.failed_core_hours == 0 && waste.wasted_core_hours == 6));
  }
}

TEST_CASE("idle resources are charged at their own rates, and idle GPUs without one still rank", "[waste]") {
  EndedAttempt attempt = hour_on_eight_cores(State::completed, GiB * 16, GiB * 4);
  attempt.run.gpus = 2;
  attempt.run.gpu_time = 30min;
  Waste unpriced;
  unpriced.add(attempt);
  CHECK((unpriced.wasted_charge == 0 && unpriced.cost() == 1.5 * cores_worth_a_gpu));

  const Queue queue{.charge = {.core = 1, .mem_gb = 0.25, .gpu = 10}};
  attempt.queue = &queue;
  attempt.hourly_charge = 32;
  Waste priced;
  priced.add(attempt);
  CHECK((priced.wasted_charge == 18 && priced.cost() == 18));
}

TEST_CASE("only cores that memory explains count as paid for memory", "[waste]") {
  EndedAttempt attempt = hour_on_eight_cores(State::completed, GiB * 10, GiB);
  attempt.requested_cores = 1;
  CHECK_FALSE(cores_for_memory(attempt));
  attempt.planned_cores = 7;
  CHECK(cores_for_memory(attempt) == 6);
  const Queue queue{.mem_per_core = GiB * 2};
  attempt.queue = &queue;
  CHECK(cores_for_memory(attempt) == 4);
  attempt.whole_nodes = true;
  CHECK(cores_for_memory(attempt) == 0);
}

}  // namespace
}  // namespace rq::test
