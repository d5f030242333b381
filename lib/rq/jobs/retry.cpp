#include "rq/jobs/retry.hpp"

#include <set>

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/os/clock.hpp"
#include "rq/plan/planner.hpp"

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

}  // namespace

void plan_retry(const Site& site, LedgerAdvisor& advisor, Job& job, const std::vector<Attempt>& attempts) {
  const bool hit_a_limit = job.state == State::out_of_memory || job.state == State::timeout;
  if (!hit_a_limit || job.retries_left <= 0 || job.cancel_requested || attempts.empty()) return;
  JobSpec spec;
  std::string change;
  try {
    spec = decode_spec(existing_job(site.ledger(), job.id).encoded_spec);
    change = enlarge(site, advisor, job, attempts.back(), spec.request);
    job.reason = {Reason::Kind::nothing_larger};
  } catch (const InputError& error) {
    job.reason = {Reason::Kind::retry_failed, error.what()};
  }
  if (change.empty()) return;

  add_change(site.ledger(), job.id, site.now(),
             fmt::format("retry after {}: {}", name_of(job.state), change));
  add_event(
      site.ledger(), job.site,
      {.time = site.now(),
       .kind = "job_retried",
       .subject = std::to_string(job.id),
       .message = fmt::format("{} is retried after {}: {}", job_title(job), name_of(job.state), change)});
  spec.defer = true;
  job.encoded_spec = encode(spec);
  --job.retries_left;
  change_state(job,
               {Trigger::retried, State::deferred, {Reason::Kind::retry, std::string(name_of(job.state))}});
}

}  // namespace rq
