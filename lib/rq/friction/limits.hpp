// Turns a week's pattern of contention into limits that a person can read and paste.
#pragma once

#include <string>
#include <vector>

#include "rq/friction/figures.hpp"

namespace rq {

/// The same hours on each of a run of days.
struct LimitWindow {
  /// Monday is 0, and the next Monday 7; both days are included.
  int first_day = 0;
  int last_day = 0;
  /// `until_hour` is not included, and is above 24 if the window crosses midnight.
  int since_hour = 0;
  int until_hour = 0;
  /// Half of what I held on average while others waited in this window, and at least 1.
  Count cores = 0;
  /// What was observed in the window, to say why it is suggested.
  Contention contention;

  /// As a limit's `when`: "Mon-Fri 08:00-18:00".
  std::string when() const;
};

/// Whether at least half of the week's hours were observed, each for half an hour or more.
bool shows_weekly_pattern(const WeekProfile& week);

/// Up to three windows that do not overlap, the clearest first, in which others waited most while I ran.
/// None if that never happened to speak of, or without shows_weekly_pattern().
std::vector<LimitWindow> suggest_limit_windows(const WeekProfile& week);

}  // namespace rq
