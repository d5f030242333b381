// How far each class of jobs has come.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/site/site.hpp"

namespace rq {

/// The latest run of a class: its unfinished jobs, and those that ran along with them. A job without a class
/// counts by its name.
struct ClassProgress {
  std::string name;
  Count completed = 0;
  Count failed = 0;
  Count cancelled = 0;
  Count running = 0;
  /// In the ledger or in the scheduler.
  Count waiting = 0;
  /// At the pace so far. Unknown until a job has succeeded, and while none runs.
  std::optional<Seconds> time_left;

  Count total() const { return completed + failed + cancelled + running + waiting; }
};

/// A class with no unfinished job stays in the status for so long.
inline constexpr Seconds recently = one_day;

/// Of the user's own jobs at the site, without pilots. Those that go on come first.
std::vector<ClassProgress> class_progress(const Site& site);

/// "177 of 200 done, 1 failed, about 25 min left".
std::string describe(const ClassProgress& progress);

}  // namespace rq
