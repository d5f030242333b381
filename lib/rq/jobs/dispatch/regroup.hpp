// A group that is reserved cannot always go as it is: a job of it is cancelled, or the site takes fewer.
#pragma once

#include <vector>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/dispatch/submit_group.hpp"

namespace rq {

/// Whether one of the group's rows has changed since it was reserved.
bool has_changed(Ledger& ledger, const SubmitGroup& group);

/// Closes the group's submission, which has made no job, and reserves new ones for the jobs that are still to
/// be sent. The first `most` of them are kept apart from the rest. Call it inside a transaction.
std::vector<SubmitGroup> regroup(const Site& site, SubmitGroup group, Count most, const Bundle* bundle);

}  // namespace rq
