#include "rq/friction/limits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include <fmt/format.h>

namespace rq {
namespace {

constexpr double least_observed_hours = 0.5;
// An hour is contended with this many jobs waiting on average, and this part of what a bad hour has.
constexpr double least_waiting = 0.5;
constexpr double part_of_bad_hour = 0.7;
// A window may bridge hours that were not observed, but does not grow into them.
constexpr double unobserved_score = -0.1;
// A window is worth its lines with this score, and this part of the best window's.
constexpr double least_window_score = 1.5;
constexpr double part_of_best_window = 0.15;
// With less of the waiting due to me, a limit on me would not help.
constexpr double least_part_mine = 0.01;
// A window runs past midnight or past Sunday only where that gains something.
constexpr double cost_of_wrapping = 0.5;
constexpr std::size_t most_windows = 3;

// From -1, for an hour in which nobody waits, to 1.
using HourScores = std::array<double, hours_in_week>;

bool was_observed(const Contention& hour) { return hour.observed_hours >= least_observed_hours; }

HourScores score_hours(const WeekProfile& week) {
  std::vector<double> waiting;
  for (const Contention& hour : week) {
    if (was_observed(hour)) waiting.push_back(*hour.mean_others_waiting());
  }
  std::ranges::sort(waiting);
  const double threshold = std::max(least_waiting, part_of_bad_hour * waiting[waiting.size() * 9 / 10]);
  HourScores scores{};
  std::ranges::transform(week, scores.begin(), [&](const Contention& hour) {
    return was_observed(hour) ? std::min(1.0, *hour.mean_others_waiting() / threshold - 1) : unobserved_score;
  });
  return scores;
}

template <typename Visit>
void for_each_hour(const LimitWindow& window, Visit visit) {
  for (int day = window.first_day; day <= window.last_day; ++day) {
    for (int hour = window.since_hour; hour < window.until_hour; ++hour)
      visit((day * 24 + hour) % hours_in_week);
  }
}

struct ScoredWindow {
  LimitWindow window;
  double score = 0;
};

// Over the days of `days`, given the sum of their scores for each hour from their midnight.
void try_hours(LimitWindow days, const std::array<double, 48>& by_hour, ScoredWindow& best) {
  for (int since = 0; since < 24; ++since) {
    double score = 0;
    // "10:00-10:00" is no window.
    for (int until = since + 1; until <= std::max(24, since + 23); ++until) {
      score += by_hour[until - 1];
      const double net = score - (until > 24 || days.last_day > 6 ? cost_of_wrapping : 0);
      if (net > best.score) best = {{days.first_day, days.last_day, since, until}, net};
    }
  }
}

ScoredWindow best_window(const HourScores& scores) {
  ScoredWindow best;
  for (int first = 0; first < 7; ++first) {
    std::array<double, 48> by_hour{};
    for (int last = first; last < first + 7; ++last) {
      for (int hour = 0; hour < 48; ++hour) by_hour[hour] += scores[(last * 24 + hour) % hours_in_week];
      try_hours({first, last}, by_hour, best);
    }
  }
  return best;
}

}  // namespace

std::string LimitWindow::when() const {
  std::string days = week_day_labels.at(first_day);
  if (last_day != first_day) days += fmt::format("-{}", week_day_labels.at(last_day % 7));
  return fmt::format("{} {:02}:00-{:02}:00", days, since_hour,
                     until_hour > 24 ? until_hour - 24 : until_hour);
}

bool shows_weekly_pattern(const WeekProfile& week) {
  return 2 * std::ranges::count_if(week, was_observed) >= std::ssize(week);
}

std::vector<LimitWindow> suggest_limit_windows(const WeekProfile& week) {
  std::vector<LimitWindow> windows;
  if (!shows_weekly_pattern(week)) return windows;
  HourScores scores = score_hours(week);
  double least_score = least_window_score;
  while (windows.size() < most_windows) {
    ScoredWindow best = best_window(scores);
    if (best.score < least_score) break;
    Contention& seen = best.window.contention;
    for_each_hour(best.window, [&](std::size_t hour) {
      seen += week[hour];
      scores[hour] = -std::numeric_limits<double>::infinity();
    });
    if (seen.overlap_hours <= 0 || seen.share_hours < least_part_mine * seen.others_wait_hours) continue;
    best.window.cores = std::max<Count>(1, std::llround(seen.my_overlap_core_hours / seen.overlap_hours / 2));
    windows.push_back(best.window);
    least_score = std::max(least_score, part_of_best_window * best.score);
  }
  return windows;
}

}  // namespace rq
