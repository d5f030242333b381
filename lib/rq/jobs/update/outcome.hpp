// What an update made of one job.
#pragma once

#include <string>

#include "rq/base/error.hpp"
#include "rq/model/job.hpp"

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

  static constexpr const char* not_listed = "the scheduler no longer lists it";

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

/// "queue a, 1 core, 4G -> queue b, 1 core, 6G".
std::string describe_change(const UpdateOutcome& outcome);

}  // namespace rq
