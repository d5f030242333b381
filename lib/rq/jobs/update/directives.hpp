// Which directives of a job that the scheduler holds have to change, and which of those can.
#pragma once

#include <string>

#include "rq/jobs/spec.hpp"
#include "rq/plan/resolve.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// For Job::sent_directives. It is never empty, since empty means that the job predates this record.
std::string directives_record(const Strings& written);

struct DirectiveEdits {
  /// For Change::edited.
  Strings possible;
  Strings impossible;
};

/// For elements of Directives::options that the user gives a job with this spec.
DirectiveEdits own_edits(const Scheduler& scheduler, const JobSpec& spec, const Strings& options);

/// For the directives of the job's class and queue, as the profile has them now.
DirectiveEdits profile_edits(const Site& site, const Job& before, const Job& after,
                             const ResolvedRequest& resolved, const Queue& queue, const JobSpec& spec);

/// Puts the options in place of the spec's own that set the same thing.
void replace_options(JobSpec& spec, const Strings& options);

}  // namespace rq
