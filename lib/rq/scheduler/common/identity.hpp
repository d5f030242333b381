// Whether what a scheduler says is about a job that the ledger knows. Schedulers reuse their ids, so an id
// is never enough: the token decides where a record can show one, and otherwise the time does.
#pragma once

#include <optional>
#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq {

/// How far the scheduler's clock may be from ours, and one of its sources from another.
inline constexpr Seconds clock_slack = 10min;
/// The longest delay between the ledger's time of submission and the scheduler's.
inline constexpr Seconds longest_submission = one_day;

/// From a record's first instant to its last; empty if it has none.
std::optional<TimeRange> recorded_span(const Observation& seen);

/// Whether the record's token, or its lack of one, settles which of rq's submissions it is from, if any.
inline bool token_decides(const Observation& seen) { return seen.shows_token || !seen.token.empty(); }

/// Whether the record's first instant is in `range`, as far as clocks agree. True if it has no instant.
bool begins_within(const Observation& seen, TimeRange range);

/// Whether the record is from the submission that made the job. It may be about another task of the array.
bool is_same_submission(const JobRef& known, const Observation& seen);

/// Whether the record is about this very job. A job that has no id yet is known by its token and index.
bool is_same_job(const JobRef& known, const Observation& seen);

/// For each job, its record in `status` or null. Of several, the first with the job's token is taken, and
/// failing that the one that was submitted nearest to it.
std::vector<const Observation*> match_observations(const std::vector<JobRef>& jobs, const Status& status);

}  // namespace rq
