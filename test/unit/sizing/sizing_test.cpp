#include <cmath>
#include <random>
#include <vector>

#include "rq/input/records.hpp"
#include "rq/sizing/learner.hpp"
#include "rq/sizing/replay.hpp"
#include "rq/sizing/store.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

// Jobs that need `mib`, and up to 4% more.
void add_jobs(MemoryLearner& learner, int count, Count mib, std::optional<Bytes> input = std::nullopt) {
  for (int job = 0; job < count; ++job) learner.add({input, MiB * (mib + mib * (job * 3 % 5) / 100), 100s});
}

Count mib_for(const MemoryLearner& learner, std::optional<Bytes> input = std::nullopt) {
  return learner.recommend(input).amount.value().in(MiB);
}

ReplayScore replay_trace(const Path& path, const SizingSettings& settings) {
  RecordReader rows(TextReader::open(path),
                    {{"class"}, {"input_bytes"}, {"requested_bytes"}, {"peak_bytes"}, {"runtime_s"}},
                    RecordReader::UnknownColumns::ignore);
  const auto bytes = [&](std::size_t field) { return to_bytes(rows[field].text, Bytes{1}); };
  SizingReplay replay(settings);
  while (rows.next()) {
    replay.add({rows[0].text, bytes(1), bytes(2), bytes(3).value(), to_real(rows[4].text).value() * 1.0s});
  }
  return replay.total();
}

}  // namespace

TEST_CASE("five measurements are enough, and kills are not measurements", "[sizing]") {
  MemoryLearner learner;
  add_jobs(learner, 4, 1000);
  learner.add({.value = MiB * 100, .killed = true});
  learner.add({.value = Bytes{}});
  CHECK(!learner.recommend().amount);
  CHECK(learner.recommend().rule == "too few samples (4 of 5)");
  add_jobs(learner, 1, 1000);
  CHECK(mib_for(learner) == Approx(1070).margin(30));
  CHECK(learner.recommend().kills == 1);
}

TEST_CASE("one outlier inflates a class neither now nor later", "[sizing]") {
  for (const int before : {5, 50}) {
    for (const bool killed : {false, true}) {
      MemoryLearner learner;
      add_jobs(learner, before, 1000, GiB);
      learner.add({GiB, GiB * 60, 100'000s, killed});
      CHECK(learner.usual_largest() == MiB * 1040);
      for (int round = 0; round < 60; ++round) {
        REQUIRE(mib_for(learner, GiB) < 1150);
        add_jobs(learner, 5, 1000, GiB);
      }
    }
  }
}

TEST_CASE("repeated kills lift a class above the limit, however long its history", "[sizing]") {
  for (const int before : {5, 300}) {
    MemoryLearner learner;
    add_jobs(learner, before, 1000);
    for (int kill = 0; kill < 4; ++kill) learner.add({.value = GiB * 2, .runtime = 5s, .killed = true});
    CHECK(mib_for(learner) > 2048);
  }
}

TEST_CASE("kills at a low limit do not pull a class down", "[sizing]") {
  MemoryLearner learner;
  add_jobs(learner, 5, 1000);
  for (int kill = 0; kill < 100; ++kill) learner.add({.value = MiB * 100, .killed = true});
  CHECK(mib_for(learner) >= 1000);
}

TEST_CASE("sizes follow the input, also far beyond those seen", "[sizing]") {
  MemoryLearner rising;
  for (const Count gib : {3, 1, 5, 2, 6, 4, 8, 7}) add_jobs(rising, 1, 500 + 1000 * gib, GiB * gib);
  CHECK(mib_for(rising, GiB * 2) == Approx(2600).margin(100));
  CHECK(mib_for(rising, GiB * 100) == Approx(105'000).margin(4500));

  MemoryLearner alike;
  add_jobs(alike, 50, 1000, GiB);
  CHECK(mib_for(alike, GiB * 100) > 5000);
  CHECK_THAT(alike.recommend(GiB * 100).rule, mentions("extrapolated"));
  add_jobs(alike, 1, 40'000, GiB * 100);
  CHECK(mib_for(alike, GiB * 100) == Approx(45'000).margin(5000));
  CHECK(mib_for(alike, GiB) < 1150);
}

TEST_CASE("only a peak near the limit is at the limit", "[sizing]") {
  CHECK(peaked_at_limit(GiB, GiB));
  CHECK(peaked_at_limit(MiB * 1015, GiB));
  CHECK(peaked_at_limit(MiB * 1026, GiB));
  CHECK(!peaked_at_limit(MiB * 900, GiB));
  CHECK(!peaked_at_limit(MiB * 1200, GiB));
  CHECK(!peaked_at_limit(GiB, Bytes{}));
}

TEST_CASE("jobs that fill any limit with page cache never raise it", "[sizing]") {
  const double failure_cost = GENERATE(1, 10);
  const bool with_inputs = GENERATE(false, true);
  MemoryLearner learner({failure_cost});
  // Neither an early kill nor one much larger job may pass an upper bound off as a measurement.
  learner.add({.value = GiB, .runtime = 1h, .killed = true});
  learner.add({.value = GiB * 30, .runtime = 1h, .limit = GiB * 30});
  for (int job = 0; job < 60; ++job) {
    const Count gib = 1 + job % 5;
    const auto input = with_inputs ? std::optional{GiB * gib} : std::nullopt;
    const Bytes configured = GiB * (with_inputs ? 3 + gib : 8);
    const Bytes limit = job < 5 ? configured : learner.recommend(input).amount.value();
    REQUIRE(limit <= GiB * 8);
    learner.add({input, limit - MiB * 20 * (job % 3), 1h, false, limit});
  }
  const auto advice = learner.recommend();
  CHECK(advice.at_limit == 61);
  CHECK(advice.ceiling >= advice.amount);
  CHECK_THAT(advice.rule, mentions("61 peaked at the limit, which is an upper bound"));

  for (int kill = 0; kill < 4; ++kill) learner.add({.value = GiB * 8, .runtime = 1h, .killed = true});
  CHECK(mib_for(learner) > 8192);
}

TEST_CASE("a peak is never shared out among nodes, but a node had no more than its limit", "[sizing]") {
  PastAttempt past{.run = {.nodes = 4, .mem = GiB * 256, .peak_mem = GiB * 100}};
  CHECK(past.node_limit() == GiB * 64);
  CHECK(past.node_peak() == GiB * 100);
  past.has_like_limits = true;
  CHECK(past.node_peak() == GiB * 64);
  past.run.node_peak_mem = GiB * 30;
  CHECK(past.node_peak() == GiB * 30);
  const PastAttempt full{.run = {.nodes = 4, .mem = GiB * 256, .peak_mem = GiB * 255}};
  CHECK(full.node_peak() == GiB * 64);
}

TEST_CASE("a learner rebuilt from the window agrees with one that saw everything", "[sizing]") {
  std::mt19937 random(1);
  MemoryLearner whole;
  MemoryLearner rebuilt;
  for (std::size_t left = 3 * sizing_window; left > 0; --left) {
    const SizingSample<Bytes> sample{MiB * static_cast<Count>(random() % 99),
                                     MiB * static_cast<Count>(1 + random() % (9 * left)), 9s};
    whole.add(sample);
    if (left <= sizing_window) rebuilt.add(sample);
  }
  CHECK(mib_for(whole, MiB * 50) == mib_for(rebuilt, MiB * 50));
}

TEST_CASE("a class that is cheap beside the user's others gets more room, within its request", "[sizing]") {
  const auto size_beside = [](Bytes others, std::optional<Bytes> request) {
    MemoryLearner learner({.failure_cost = 10});
    for (const Count mib : {100, 103, 101, 104, 102})
      learner.add({.value = MiB * mib, .runtime = 1min, .limit = request});
    Workload workload;
    for (int job = 0; job < 5; ++job) workload.add(others, 1min);
    learner.set_typical_job(workload.typical_job());
    return mib_for(learner);
  };
  CHECK(size_beside(MiB * 100, GiB * 8) < 120);
  CHECK(size_beside(GiB * 100, GiB * 8) > 800);
  CHECK(size_beside(GiB * 100, MiB * 400) == 312);
  CHECK(size_beside(GiB * 100, std::nullopt) == 156);
  // Tiny jobs do not make a kill free.
  CHECK(size_beside(KiB, GiB * 8) == size_beside(MiB * 10, GiB * 8));
}

TEST_CASE("the typical job is a mean of the latest, which one huge job does not move", "[sizing]") {
  Workload workload;
  workload.add(TiB, 100h);
  workload.add(Bytes{}, 1h);
  CHECK(!workload.typical_job());
  workload.add(Bytes{30}, 10s);
  workload.add(Bytes{60}, 0s);
  CHECK(workload.typical_job().value().byte_seconds == Approx((300 + 300 + 60) / 3.0));
  for (std::size_t job = 0; job < workload_window; ++job) workload.add(Bytes{7}, 1s);
  CHECK(workload.typical_job().value().byte_seconds == Approx(7));
}

TEST_CASE("a class that outgrows its long history is followed after a few kills", "[sizing]") {
  SizingReplay replay;
  for (Count job = 0; job < 300; ++job)
    replay.add({.peak = MiB * ((job < 260 ? 1000 : 1400) + job * 7 % 40), .runtime = 1h});
  CHECK(replay.total().failures <= 4);
}

TEST_CASE("a higher failure cost buys fewer failures with more waste", "[sizing]") {
  const auto score = [](double failure_cost) {
    std::mt19937 random(1);
    SizingReplay replay({failure_cost});
    for (int job = 0; job < 300; ++job) {
      replay.add({.peak = MiB * static_cast<Count>(1000 + (random() % 30) * (random() % 30)), .runtime = 1h});
    }
    return replay.total();
  };
  const ReplayScore bold = score(0);
  const ReplayScore careful = score(30);
  CHECK(careful.failures * 3 < bold.failures);
  CHECK(careful.wasted_gb_hours > bold.wasted_gb_hours);
}

TEST_CASE("time gets whole minutes and more headroom than memory", "[sizing]") {
  TimeLearner learner;
  for (const int minutes : {60, 58, 61, 600, 59, 62}) learner.add({.value = minutes * 1min});
  const Seconds time = learner.recommend().amount.value();
  CHECK((time >= 68min && time <= 95min && time % 1min == 0s));
}

TEST_CASE("a retry goes past the largest peak by a real step, or doubles", "[sizing]") {
  CHECK(size_after_kill(MiB * 1000, MiB * 1000) == MiB * 1500);
  CHECK(size_after_kill(MiB * 500, MiB * 1000) == MiB * 1100);
  CHECK(size_after_kill(MiB * 1100, MiB * 1000) == MiB * 2200);
  CHECK(size_after_kill(GiB, Bytes{}) == GiB * 2);
  CHECK(size_after_kill(max_bytes, max_bytes) == max_bytes);
  CHECK(size_after_kill(1h, 0s) == 2h);
}

TEST_CASE("cores are cut to those kept busy, and never raised", "[sizing]") {
  const auto cores_for = [](double busy, std::size_t jobs = 6) {
    std::vector<CoreSample> samples(jobs, {busy * 1h, 1h, 16});
    samples[0].cpu_time = 16h;
    return recommend_cores(samples).amount;
  };
  CHECK(cores_for(1.0) == 1);
  CHECK(cores_for(0.01) == 1);
  CHECK(cores_for(3.5) == 4);
  CHECK(cores_for(15.9) == 16);
  CHECK(!cores_for(1.0, 4));
}

TEST_CASE("the replay charges each killed attempt and the slack of the one that fits", "[sizing]") {
  SizingReplay replay;
  for (int job = 0; job < 5; ++job) replay.add({.job_class = "a", .peak = MiB * 1000});
  replay.add({.job_class = "b", .peak = GiB});
  replay.add({.job_class = "a", .request = MiB * 500, .peak = MiB * 2000, .runtime = 1h});
  const ReplayScore score = replay.by_class().at("a");
  CHECK(replay.total().scored == 1);
  CHECK(score.request_failures == 2);
  CHECK(score.request_wasted_gb_hours == Approx((500 + 1100 + 200) * 1.048576e-3));
}

TEST_CASE("the replay retries as a real job does", "[sizing]") {
  SizingReplay replay;
  MemoryLearner learner;
  for (int job = 0; job < 5; ++job) {
    replay.add({.peak = MiB * 1000, .runtime = 1h});
    learner.add({.value = MiB * 1000, .runtime = 1h});
  }
  const Bytes first = learner.recommend().amount.value();
  const Bytes second = size_after_kill(first, learner.usual_largest());
  replay.add({.peak = MiB * 1400, .runtime = 1h});
  const auto gb = [](Bytes size) { return static_cast<double>(size.count()) / 1e9; };
  const double wasted = gb(first + second - MiB * 1400);
  CHECK(replay.total().failures == 1);
  CHECK(replay.total().wasted_gb_hours == Approx(wasted));
}

// The largest trace takes too long without optimisation; the command's test has all six, at the default.
TEST_CASE("on real workflows the cautious learner wastes under 0.7 of the Tovar baseline", "[sizing]") {
  struct Trace {
    const char* name;
    Count scored;
    double preset, tovar;
  };
  ReplayScore total;
  double product = 1;
  for (const auto& trace : {Trace{"atacseq", 2285, 170.84, 0.4983}, Trace{"eager", 3210, 12.125, 0.3709},
                            Trace{"mag", 5392, 140.45, 0.4621}, Trace{"rnaseq", 1870, 74.761, 0.3088},
                            Trace{"viralrecon", 3049, 117.05, 0.2074}}) {
    const auto path = shared_file(std::string("traces/memory/") + trace.name + ".csv.gz");
    if (!path) return;
    const ReplayScore score = replay_trace(*path, {.failure_cost = 10});
    CHECK(score.scored == trace.scored);
    CHECK(score.request_wasted_gb_hours == Approx(trace.preset).epsilon(1e-4));
    product *= score.wasted_gb_hours / trace.tovar;
    total += score;
  }
  CHECK(std::pow(product, 1.0 / 5) < 0.7);
  CHECK(total.failures * 100 < total.scored);
}

}  // namespace rq::test
