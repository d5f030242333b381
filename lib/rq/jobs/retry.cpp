#include "rq/jobs/retry.hpp"

#include <set>

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/plan/planner.hpp"
#include "rq/scheduler/common/job_files.hpp"

namespace rq {
namespace {

// Sets `least` to `wanted` or, if that fits nowhere, to the largest queue maximum above `had` that does.
template <typename T>
bool grow(const Profile& profile, Advisor& advisor, Request& request, std::optional<T> Request::* least,
          Bounds<T> Queue::* bounds, T had, T wanted) {
  std::set<T, std::greater<>> sizes{wanted};
  for (const Queue& queue : profile.queues) {
    if (const auto most = (queue.*bounds).max; most > had && most < wanted) sizes.insert(*most);
  }
  for (const T size : sizes) {
    request.*least = size;
    ResolvedRequest resolved = resolve(profile, request, &advisor);
    resolved.scheduler_has_last_word = false;
    const Placement placement = place(profile, resolved, LimitBook(profile));
    if (placement.status == Placed::no_fit) continue;
    // A queue that clamps would hand the job the same again.
    if constexpr (std::is_same_v<T, Bytes>) {
      if (placement.grant.mem > had) return true;
    } else {
      if (placement.grant.time > had) return true;
    }
  }
  return false;
}

// Says what the job gets now; empty if there is no more to be had.
std::string enlarge(const Site& site, LedgerAdvisor& advisor, const Job& job, const Attempt& last,
                    Request& request) {
  const Profile& profile = site.profile();
  const ClassLearners& history = advisor.learners(job.job_class);
  if (job.state == State::timeout) {
    const Seconds had = last.time_limit.value_or(last.run.elapsed);
    const Seconds wanted = size_after_kill(had, history.time.usual_largest());
    if (!grow(profile, advisor, request, &Request::least_time, &Queue::time, had, wanted)) return "";
    return fmt::format("time {} -> {}", format_duration(had), format_duration(*request.least_time));
  }
  const Bytes had =
      job.grant && job.grant->mem ? *job.grant->mem : last.run.peak_on_a_node().value_or(Bytes{});
  const Bytes wanted = size_after_kill(had, history.mem.usual_largest());
  if (had == Bytes{} || !grow(profile, advisor, request, &Request::least_mem, &Queue::mem, had, wanted))
    return "";
  return fmt::format("memory {} -> {}", readable_bytes(had), readable_bytes(*request.least_mem));
}

// Pins a learned size, which would otherwise grow because the job has just reached its limit.
void keep_size(Request& request, const Job& job) {
  if (job.origins.mem == Origin::learned) overlay(request.flags, {.mem = job.requested.mem});
  if (job.origins.time == Origin::learned) overlay(request.flags, {.time = job.requested.time});
}

// A name with the scheduler's id in it would give the next attempt another file.
void keep_log(JobSpec& spec, const Attempt& last) {
  if (last.output.empty() || !spec.own_output.empty() || last.output.starts_with("/dev/")) return;
  spec.output = spec.ordinal ? "" : literal_pattern(last.output);
  if (spec.ordinal) spec.own_output = last.output;
}

}  // namespace

void plan_retry(const Site& site, LedgerAdvisor& advisor, Job& job, std::vector<Attempt>& attempts) {
  if (attempts.empty() || job.cancel_requested) return;
  Attempt& last = attempts.back();
  const bool is_interrupted =
      job.state == State::failed && last.run.interrupted && last.submission == job.submission;
  const bool continues = job.continues_left > 0 && (is_interrupted || job.state == State::timeout);
  const bool hit_a_limit = job.state == State::out_of_memory || job.state == State::timeout;
  if (!continues && (job.retries_left <= 0 || (!hit_a_limit && !is_interrupted))) return;
  JobSpec spec;
  std::string change = "at the same size";
  try {
    spec = decode_spec(existing_job(site.ledger(), job.id).encoded_spec);
    if (!continues && hit_a_limit) change = enlarge(site, advisor, job, last, spec.request);
    job.reason = {Reason::Kind::nothing_larger};
  } catch (const InputError& error) {
    job.reason = {Reason::Kind::retry_failed, error.what()};
    return;
  }
  if (change.empty()) return;
  if (continues) keep_size(spec.request, job);
  if (continues && !job.pack && site.scheduler().traits().sandbox.empty()) keep_log(spec, last);

  const std::string cause(is_interrupted ? "an interruption" : name_of(job.state));
  add_change(site.ledger(), job.id, site.now(),
             fmt::format("{} after {}: {}", continues ? "continued" : "retry", cause, change));
  add_event(site.ledger(), job.site,
            {.time = site.now(),
             .kind = "job_retried",
             .subject = std::to_string(job.id),
             .message = fmt::format("{} is {} after {}: {}", job_title(job),
                                    continues ? "continued" : "retried", cause, change)});
  spec.defer = true;
  job.encoded_spec = encode(spec);
  --(continues ? job.continues_left : job.retries_left);
  last.is_continued = continues;
  change_state(
      job,
      {Trigger::retried, State::deferred, {continues ? Reason::Kind::goes_on : Reason::Kind::retry, cause}});
}

}  // namespace rq
