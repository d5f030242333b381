// rq-submit --hold and --release.
#pragma once

#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct HoldOutcome {
  enum class Kind {
    changed,
    /// It was as asked already.
    unchanged,
    /// It runs, has ended, or is a pack that is being cancelled.
    left_alone,
    /// The scheduler does not list it yet, and is told when it does.
    noted,
    refused,
  };
  Kind kind = Kind::changed;
  /// As it stands afterwards.
  Job job;
  /// The scheduler's words, if it refused.
  std::string complaint;
};

/// Notes the wish in the job, which the caller saves. For a deferred job, that is all it takes.
void wish_hold(Job& job, bool held);

/// Holds or releases those of the jobs that wait. It stores the wish first, so a later pass finishes the work
/// if this throws UnreachableError.
std::vector<HoldOutcome> set_hold(const Site& site, const std::vector<JobId>& ids, bool held);

}  // namespace rq
