// Changes jobs that still wait, in place.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/jobs/spec.hpp"
#include "rq/jobs/update/amendment.hpp"
#include "rq/model/selector.hpp"
#include "rq/plan/request.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct UpdateOutcome {
  enum class Kind {
    changed,
    unchanged,
    /// It runs, or is being submitted or changed by somebody else.
    left_alone,
    full,
    no_fit,
    /// The scheduler does not hold what it was asked to.
    refused,
    /// It could not be read back. A later pass does that.
    unknown,
  };

  Kind kind = Kind::unchanged;
  Job before;
  Job after;
  Strings reasons;
  /// The values that stay as the user gave them, by flag or in the script.
  Strings kept;
  /// What was asked for, or is in the profile, and the scheduler cannot give a waiting job.
  Strings impossible;
  /// The directives that it has been given.
  Strings edited;

  Exit exit_status() const;
};

/// One outcome for each selected job that has not ended.
std::vector<UpdateOutcome> update_jobs(const Site& site, const Selector& selector,
                                       const UpdateRequest& amendment);

/// The same for a caller that has just asked the scheduler, which did not list `unlisted`. Each job is
/// planned from its own profile.
std::vector<UpdateOutcome> update_by_profile(const Site& site, const Selector& selector,
                                             const UpdateRequest& amendment, const std::set<JobId>& unlisted);

/// "queue a, 1 core, 4G -> queue b, 1 core, 6G".
std::string describe_change(const UpdateOutcome& outcome);

}  // namespace rq
