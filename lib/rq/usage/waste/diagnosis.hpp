// What the attempts of one job, or of like jobs, say about their request.
#pragma once

#include <optional>
#include <string>

#include "rq/sizing/class_advice.hpp"
#include "rq/usage/waste/waste.hpp"

namespace rq {

struct WasteDiagnosis {
  /// Attempts that ended in one bad way, and their charge.
  struct Losses {
    Count runs = 0;
    double charge = 0;
  };
  /// For memory or time: the largest need, and the attempts that were killed at a limit.
  template <typename Amount>
  struct Extremes {
    Amount needed{};
    Amount killed_at{};
    Losses kills;
  };

  Count attempts = 0;
  Losses failed;
  Losses interrupted;
  Losses cancelled;
  /// Of the failed ones, if they agree.
  std::optional<int> exit_code;
  Extremes<Bytes> mem;
  Extremes<Seconds> time;

  /// Only a run that completed shows what the job needs. The next members are of those.
  Waste completed;
  Count at_mem_limit = 0;
  Count memory_cores = 0;
  /// The most that one run kept busy, over all its nodes.
  double busy_cores = 0;
  double busy_gpus = 0;
  /// What their idle resources cost, so that fixes can be compared.
  ChargeParts idle;

  /// The request as it was last made. Advice must differ from it.
  EndedAttempt latest;
  bool may_retry = false;

  void add(const EndedAttempt& attempt);

 private:
  void add_completed(const EndedAttempt& attempt);
};

/// With four spaces before it, a fix of this length fills a line of a terminal.
inline constexpr std::size_t fix_width = 76;

/// In words, with the flags to use: "kept 1.0 of 8 cores busy: --cores 1". What saves most comes first, and
/// the rest follows as far as `width` allows. `is_one_job` makes sizes cover that job, whatever its class
/// needs.
std::string describe_fix(const WasteDiagnosis& found, const SiteClass& job_class, bool is_one_job,
                         AdviceSource& source, std::size_t width = fix_width);

}  // namespace rq
