#include "rq/scheduler/common/identity.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>

namespace rq {
namespace {

/// The lower, the likelier it is that the record is the job's.
Seconds doubt_about(const JobRef& known, const Observation& seen) {
  if (!known.token.empty() && known.token == seen.token) return -1s;
  return std::chrono::abs(seen.submitted.value_or(known.submitted) - known.submitted);
}

}  // namespace

std::optional<TimeRange> recorded_span(const Observation& seen) {
  std::optional<TimeRange> span;
  const auto include = [&](std::optional<Instant> instant) {
    if (!instant) return;
    span = span ? TimeRange{std::min(span->since, *instant), std::max(span->until, *instant)}
                : TimeRange{*instant, *instant};
  };
  include(seen.submitted);
  include(seen.ended);
  if (!seen.runs.empty()) {
    const Run& last = seen.runs.back();
    include(seen.runs.front().started);
    include(last.ended.value_or(last.started + last.elapsed));
  }
  return span;
}

bool begins_within(const Observation& seen, TimeRange range) {
  const auto span = recorded_span(seen);
  return !span || (span->since >= range.since - clock_slack && span->since <= range.until + clock_slack);
}

bool is_same_submission(const JobRef& known, const Observation& seen) {
  if (!known.token.empty() && token_decides(seen)) return known.token == seen.token;
  TimeRange range{known.submitted, distant_future};
  if (!seen.submitted) return begins_within(seen, range);
  // A requeue may renew the time of submission, so only a record that has the first one can be too late.
  const bool has_run = !seen.runs.empty();
  if (seen.all_runs && (!has_run || *seen.submitted <= seen.runs.front().started))
    range.until = known.submitted + longest_submission;
  // For the same reason, the ledger's time for another tool's job may be as late as the job's last start.
  if (known.token.empty() && has_run) range.since -= std::max(0s, seen.runs.back().started - *seen.submitted);
  return begins_within(seen, range);
}

bool is_same_job(const JobRef& known, const Observation& seen) {
  if (known.job_id.empty())
    return !known.token.empty() && known.token == seen.token && known.index == seen.index;
  return known.job_id == seen.job_id && is_same_submission(known, seen);
}

std::vector<const Observation*> match_observations(const std::vector<JobRef>& jobs, const Status& status) {
  std::unordered_multimap<std::string_view, const Observation*> by_id;
  std::map<std::pair<std::string_view, std::optional<Count>>, const Observation*> by_token;
  const bool any_without_id = std::ranges::any_of(jobs, [](const JobRef& job) { return job.job_id.empty(); });
  for (const Observation& seen : status.jobs) {
    by_id.emplace(seen.job_id, &seen);
    if (any_without_id && !seen.token.empty()) by_token.try_emplace({seen.token, seen.index}, &seen);
  }
  std::vector<const Observation*> matches;
  matches.reserve(jobs.size());
  for (const JobRef& job : jobs) {
    const Observation*& match = matches.emplace_back();
    if (job.job_id.empty()) {
      if (const auto found = by_token.find({job.token, job.index}); found != by_token.end())
        match = found->second;
      continue;
    }
    const auto rank = [&](const Observation* seen) { return std::pair{doubt_about(job, *seen), seen}; };
    for (auto [found, end] = by_id.equal_range(job.job_id); found != end; ++found) {
      const Observation* const seen = found->second;
      if (is_same_submission(job, *seen) && (match == nullptr || rank(seen) < rank(match))) match = seen;
    }
  }
  return matches;
}

}  // namespace rq
