#include <ctime>
#include <vector>

#include "rq/friction/figures.hpp"
#include "rq/friction/limits.hpp"
#include "rq/friction/replay.hpp"
#include "rq/input/swf.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

// Monday 2026-03-02 00:00 UTC.
constexpr Instant monday = from_epoch(1'772'409'600);

FrictionJob job_at(int eligible, int start, int end, int processors, bool mine = false) {
  const auto at = [](int hour) { return hour < 0 ? distant_future : monday + hour * 1h; };
  return {
      .eligible = at(eligible), .start = at(start), .end = at(end), .processors = processors, .mine = mine};
}

template <typename Action>
auto in_zone(const char* zone, Action action) {
  const auto result = [&] {
    const ScopedVariable variable("TZ", zone);
    tzset();
    return action();
  }();
  tzset();
  return result;
}

// Hourly samples in which I hold `my_cores` and `waiting(day, hour)` others wait.
template <typename Waiting>
WeekProfile sampled_week(int days, Count my_cores, Waiting waiting) {
  std::vector<NodeGroupSample> samples(static_cast<std::size_t>(days) * 24);
  for (int hour = 0; hour < days * 24; ++hour) {
    samples[hour] = {monday + hour * 1h, 100, my_cores, 0, waiting(hour / 24 % 7, hour % 24)};
  }
  return in_zone("UTC0", [&] { return friction_of_samples(samples, 1h).week; });
}

}  // namespace

TEST_CASE("friction on real logs matches the reference figures", "[friction]") {
  struct Reference {
    const char* log;
    int user;
    double core_hours, blocked, share, replay, all_core_hours, simulated_wait;
  };
  for (const auto& expected : {
           Reference{"KTH-SP2-1996-2.1-cln", 6, 49463.74, 10009.26, 9262.76, 10542.85, 560164.31, 54233},
           Reference{"KTH-SP2-1996-2.1-cln", 3, 42398.94, 6984.21, 10271.85, 12484.92, 560164.31, 54233},
           Reference{"KTH-SP2-1996-2.1-cln", 14, 35852.48, 9435.89, 5703.72, 11169.76, 560164.31, 54233},
           Reference{"HPC2N-2002-excerpt", 1, 67088.62, 449.71, 2301.20, 1917.72, 139904.22, 3100},
       }) {
    const auto path = shared_file(std::string("traces/jobs/") + expected.log + ".swf.gz");
    if (!path) return;
    SwfReader log(TextReader::open(*path));
    std::vector<FrictionJob> jobs;
    while (const auto row = log.next()) {
      if (row->is_partial() || !row->submitted || !row->wait || row->run <= 0s || row->processors <= 0)
        continue;
      const Instant start = *row->submitted + *row->wait;
      jobs.push_back({*row->submitted, start, start + *row->run, row->requested_time.value_or(0s),
                      static_cast<std::int32_t>(*row->processors), row->user == expected.user});
    }
    const auto near = [](double value, double margin = 0.01) {
      return Approx(value).epsilon(0).margin(margin);
    };
    const Friction friction = friction_of_jobs(jobs, log.header().capacity());
    CHECK(friction.total.my_core_hours == near(expected.core_hours));
    CHECK(friction.total.all_core_hours == near(expected.all_core_hours));
    CHECK(friction.total.share_hours == near(expected.share));
    CHECK(friction.blocked_hours.value() == near(expected.blocked));
    const BackfillReplay replay = replay_backfill(jobs, log.header().capacity().value());
    CHECK(replay.replay_hours() == near(expected.replay));
    CHECK(replay.others_wait_hours + replay.my_wait_hours == near(expected.simulated_wait, 1));
  }
}

TEST_CASE("unfinished jobs count to the end of the range, and held ones never wait", "[friction]") {
  std::vector jobs{job_at(0, 0, -1, 6, true), job_at(0, 0, 20, 2),  job_at(1, -1, 4, 8),
                   job_at(8, -1, -1, 9),      job_at(0, -1, -1, 4), job_at(5, -1, -1, 4, true)};
  jobs[4].wait_counts = false;
  const TimeRange range{monday + 2h, monday + 10h};
  const Friction friction = friction_of_jobs(jobs, 10, range);
  CHECK(friction.total.my_core_hours == Approx(48));
  CHECK(friction.total.others_wait_hours == Approx(4));
  CHECK(friction.total.share_hours == Approx(3));
  CHECK(friction.blocked_hours.value() == Approx(2));
  CHECK(friction.utilisation().value() == Approx(0.8));
  CHECK(friction.total.my_share_of_busy().value() == Approx(0.75));
  CHECK(friction.total.my_share_of_queued().value() == Approx(5.0 / 9));
  CHECK(friction.coverage() == Approx(1));

  const Friction unsized = friction_of_jobs(jobs, std::nullopt, range);
  CHECK(unsized.total.share_hours == Approx(3));
  CHECK(!unsized.blocked_hours);
  CHECK(!unsized.utilisation());
  CHECK(!friction_of_jobs({}, 10).blocked_hours);

  const Friction both = combined_friction(std::vector{friction, unsized});
  CHECK(both.total.share_hours == Approx(6));
  CHECK(both.total.observed_hours == Approx(8));
  CHECK(!both.blocked_hours);
}

TEST_CASE("the replay counts only waiting that was for resources and in the range", "[friction]") {
  std::vector jobs{job_at(0, 0, 4, 99, true), job_at(1, 4, 5, 10), job_at(1, -1, 2, 10)};
  CHECK(replay_backfill(jobs, 10).replay_hours() == Approx(3));
  CHECK(replay_backfill(jobs, 10, {monday + 3h, monday + 9h}).replay_hours() == Approx(1));
  jobs[1].wait_counts = false;
  CHECK(replay_backfill(jobs, 10).replay_hours() == 0);
  CHECK_THROWS_AS(replay_backfill(jobs, 0), InputError);
}

TEST_CASE("the week follows the local clock, also where it changes", "[friction]") {
  // Four weeks up to Monday 01:00 local, over the Sunday that has no 02:00.
  const std::vector jobs{job_at(0, 0, 4 * 168 - 1, 1, true)};
  const auto week = in_zone("CET-1CEST,M3.5.0,M10.5.0/3", [&] { return friction_of_jobs(jobs, 1).week; });
  CHECK(week[6 * 24 + 2].my_core_hours == Approx(3));
  CHECK(week[6 * 24 + 3].my_core_hours == Approx(4));
  const auto india =
      in_zone("IST-5:30", [] { return friction_of_jobs(std::vector{job_at(0, 0, 1, 2)}, 2).week; });
  CHECK(india[5].all_core_hours == Approx(1));
  CHECK(india[6].all_core_hours == Approx(1));
}

TEST_CASE("a gap between samples is not counted as quiet", "[friction]") {
  const std::vector<NodeGroupSample> samples{{monday, 80, 40, 0, 6, 2, 100, 50},
                                             {monday + 30min, 80, 40, 0, 6, 2, 100, 50},
                                             {monday + 9h, 80, 40, 0, 6, 2, 100, 10}};
  const Friction friction = friction_of_samples(samples, 1h, {monday, monday + 10h});
  CHECK(friction.coverage() == Approx(0.25));
  CHECK(friction.total.mean_others_waiting().value() == Approx(6));
  CHECK(friction.total.share_hours == Approx(7.5));
  CHECK(friction.blocked_hours.value() == Approx(5));
  CHECK(friction.utilisation().value() == Approx(0.8));
  CHECK(friction.idle_held_back_core_hours.value() == Approx(1.5 * 20 + 10));
  CHECK(friction_of_samples({}, 1h, {monday, monday + 10h}).coverage() == 0);
}

TEST_CASE("limits are suggested for the hours in which others wait for me", "[friction]") {
  const auto office = [](int day, int hour) {
    const bool lull = day == 2 && hour == 12;
    return (day < 5 && hour >= 8 && hour < 18 && !lull) || (day == 6 && hour >= 14) ? 20 : 1;
  };
  const auto windows = suggest_limit_windows(sampled_week(14, 60, office));
  REQUIRE(windows.size() == 2);
  CHECK(windows[0].when() == "Mon-Fri 08:00-18:00");
  CHECK(windows[0].cores == 30);
  CHECK(windows[1].when() == "Sun 14:00-24:00");
  CHECK(suggest_limit_windows(sampled_week(7, 60, [](int, int) { return 9; })).at(0).when() ==
        "Mon-Sun 00:00-24:00");
  CHECK(suggest_limit_windows(sampled_week(2, 60, office)).empty());
  CHECK(suggest_limit_windows(sampled_week(14, 0, office)).empty());
  CHECK(suggest_limit_windows(sampled_week(14, 60, [](int, int) { return 0; })).empty());
}

}  // namespace rq::test
