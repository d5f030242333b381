#include "rq/friction/log.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/base/match.hpp"
#include "rq/friction/replay.hpp"
#include "rq/scheduler/common/wait_reason.hpp"

namespace rq {
namespace {

Count cores_asked_by(const Observation& job) {
  const Size& size = job.held;
  if (!size.cores) return capped_product(size.tasks.value_or(1), size.cores_per_task.value_or(1));
  return capped_product(*size.cores, size.nodes.value_or(1));
}

void widen_to(TimeRange& extent, const FrictionJob& job) {
  for (const Instant event : {job.eligible, job.start, job.end}) {
    if (event < distant_future) extent = {std::min(extent.since, event), std::max(extent.until, event)};
  }
}

void measure_group(NodeGroupFriction& group, std::span<const FrictionJob> jobs, TimeRange observed,
                   bool replay) {
  group.friction = friction_of_jobs(jobs, group.capacity, observed);
  if (!replay) return;
  if (std::ranges::none_of(jobs, &FrictionJob::mine)) {
    group.replay_hours = 0;
  } else if (group.capacity) {
    group.replay_hours = replay_backfill(jobs, *group.capacity, observed).replay_hours();
  }
}

void keep_selected_groups(std::vector<NodeGroupFriction>& groups, const Selector& selector) {
  const Selector wanted = terms_with(selector, {"queue"});
  if (wanted.terms.empty()) return;
  Strings names;
  std::erase_if(groups, [&](const NodeGroupFriction& group) {
    Strings own = group.queues;
    std::ranges::copy_if(group.partitions, std::back_inserter(own),
                         [&](const std::string& name) { return !has(group.queues, name); });
    names.insert(names.end(), own.begin(), own.end());
    return std::ranges::none_of(own,
                                [&](const std::string& name) { return meets_terms(wanted, "queue", name); });
  });
  if (!groups.empty()) return;
  const std::string& glob = wanted.terms.front().globs.front();
  throw InputError(fmt::format("the source of this report has no queue {}{}", in_quotes(glob),
                               names.empty() ? ", since it names no queues at all" : suggest(glob, names)));
}

}  // namespace

void FrictionLog::add(const LoggedJob& job) {
  if (job.cores <= 0) return;
  const bool excused = job.owner == Owner::me_unselected || (job.state == State::held && !job.started) ||
                       (!job.reason.empty() && waited_for_other_cause(job.reason, job.eligible.has_value()));
  const std::size_t group = map_.place(job.partition);
  if (group >= jobs_.size()) jobs_.resize(group + 1);
  if (!job.started && !job.eligible) never_eligible_.emplace_back(group, jobs_[group].size());
  shows_eligible_ |= job.eligible.has_value();
  const FrictionJob& added = jobs_[group].emplace_back(
      FrictionJob{.eligible = job.eligible.value_or(job.submitted),
                  .start = job.started.value_or(distant_future),
                  .end = job.ended.value_or(distant_future),
                  .requested_time = job.time_limit.value_or(0s),
                  .processors = static_cast<std::int32_t>(std::min(job.cores, max_count)),
                  .mine = job.owner == Owner::me,
                  .wait_counts = !excused});
  ++(job.owner == Owner::other ? others_ : mine_);
  widen_to(extent_, added);
  if (job.owner == Owner::other) widen_to(others_extent_, added);
}

void FrictionLog::add(const Observation& job, Owner owner) {
  const auto submitted = job.submitted ? job.submitted : job.eligible;
  if (!submitted && job.runs.empty()) return;
  LoggedJob next{.partition = job.partition,
                 .owner = owner,
                 .state = job.state,
                 .reason = job.reason,
                 .submitted = submitted ? *submitted : job.runs.front().started,
                 .eligible = job.eligible,
                 .time_limit = job.held.time};
  const std::string identity = fmt::format("{} {}", job.job_id, to_epoch(next.submitted));
  if (!seen_.insert(std::hash<std::string>{}(identity)).second) return;
  for (const Run& run : job.runs) {
    next.started = run.started;
    next.ended = run.ended || !is_final(job.state) ? run.ended : run.started + run.elapsed;
    next.cores = run.cores.value_or(cores_asked_by(job));
    add(next);
    // A job that is run again waits from the end of the run before.
    next.submitted = next.ended.value_or(distant_future);
    if (next.eligible) next.eligible = next.submitted;
  }
  if (!job.runs.empty() && !is_waiting(job.state)) return;
  if (is_final(job.state) && !job.ended) return;
  next.started.reset();
  next.ended = job.ended;
  next.cores = cores_asked_by(job);
  add(next);
}

void FrictionLog::skip(const std::string& why) {
  if (++skipped_ == 1) first_fault_ = why;
}

FrictionFindings FrictionLog::measure(const FrictionQuery& query, TimeRange known) && {
  FrictionFindings findings{.saw_others = has_others()};
  if (skipped_ > 0) {
    findings.notes.push_back(fmt::format("{} could not be read and {} left out; the first is {}.",
                                         counted(skipped_, "row"), skipped_ == 1 ? "is" : "are",
                                         first_fault_));
  }
  seen_ = {};
  for (const auto& [group, at] : never_eligible_) jobs_[group][at].wait_counts &= !shows_eligible_;
  jobs_.resize(map_.groups().size());
  const TimeRange observed{std::max(query.range.since, known.since),
                           std::min(query.range.until, known.until)};
  for (std::size_t at = 0; at < jobs_.size(); ++at) {
    NodeGroupFriction& group = findings.groups.emplace_back(describe_group(map_.groups()[at]));
    if (observed.since < observed.until) measure_group(group, jobs_[at], observed, query.options.replay);
  }
  return findings;
}

NodeGroupFriction describe_group(const NodeGroup& group) {
  NodeGroupFriction described{.partitions = group.partitions, .capacity = group.cores};
  std::erase(described.partitions, "");
  std::ranges::sort(described.partitions);
  described.name = join(described.partitions, ",");
  return described;
}

void sum_up_groups(FrictionFindings& findings, const FrictionQuery& query) {
  findings.is_one_group = findings.groups.size() == 1;
  keep_selected_groups(findings.groups, query.selector);
  std::erase_if(findings.groups,
                [](const NodeGroupFriction& group) { return group.friction.total.observed_hours <= 0; });
  if (findings.groups.empty()) return;
  std::ranges::sort(findings.groups, {}, &NodeGroupFriction::name);
  NodeGroupFriction& overall = findings.overall = {.capacity = 0, .replay_hours = 0};
  const bool any_capacity = std::ranges::any_of(
      findings.groups, [](const NodeGroupFriction& group) { return group.capacity.has_value(); });
  std::vector<Friction> parts;
  for (NodeGroupFriction& group : findings.groups) {
    Friction& friction = group.friction;
    // Where I held nothing I blocked nobody, so a retired partition of unknown size need not spoil the sum.
    if (any_capacity && friction.total.my_core_hours <= 0) friction.blocked_hours = 0;
    if (query.range.since > distant_past) friction.range.since = query.range.since;
    if (query.range.until < distant_future) friction.range.until = std::min(query.range.until, query.now);
    parts.push_back(friction);
    overall.capacity = overall.capacity && group.capacity ? std::optional{*overall.capacity + *group.capacity}
                                                          : std::nullopt;
    overall.replay_hours = overall.replay_hours && group.replay_hours
                               ? std::optional{*overall.replay_hours + *group.replay_hours}
                               : std::nullopt;
  }
  overall.friction = combined_friction(parts);
  if (query.options.replay && !overall.replay_hours && findings.source != FrictionSource::samples)
    findings.notes.emplace_back("The replay needs the number of cores; give --capacity.");
  if (findings.groups.size() == 1 && findings.groups.front().name.empty()) findings.groups.clear();
}

}  // namespace rq
