#include "rq/import/merge.hpp"

#include <algorithm>

#include "rq/jobs/reconcile.hpp"
#include "rq/model/class_name.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq {
namespace {

/// How long a job that was last seen unfinished may have gone on before it was requeued.
constexpr Seconds longest_unseen_life = 30 * one_day;

Instant known_end(const Run& run) { return run.ended.value_or(run.started + run.elapsed); }

bool has_outcome(State state) { return is_final(state) && state != State::lost; }

bool is_over(const Run& run) { return run.state != State::running && run.state != State::lost; }

// Sources differ by a second or two on when a run began, but a job never has two runs at once.
bool is_same_run(const Run& known, const Run& seen) {
  const Seconds apart = std::chrono::abs(known.started - seen.started);
  if (apart == 0s || (apart <= 2s && (!is_over(known) || !is_over(seen)))) return true;
  // A manager only sees a job end when it next asks.
  if (known.is_traced != seen.is_traced && apart <= clock_slack) return true;
  // Some give a start to the minute only.
  const auto [earlier, later] = std::minmax(known.started, seen.started);
  if (earlier == std::chrono::floor<std::chrono::minutes>(later)) return true;
  return known.started + 1s < known_end(seen) && seen.started + 1s < known_end(known);
}

Run better_run(const Run& known, const Run& seen) {
  // A run that was only taken for requeued, because a later one appeared, may have gone on after it was seen.
  const bool may_be_short = known.state == State::pending && is_over(seen);
  bool keep_known = may_be_short || (!is_over(known) && seen.state == State::running)
                        ? seen.elapsed < known.elapsed
                        : is_over(known);
  if (known.is_traced != seen.is_traced && is_over(known) && is_over(seen)) keep_known = seen.is_traced;
  Run run = keep_known ? known : seen;
  const Run& other = keep_known ? seen : known;
  run.fill_gaps_from(other);
  if (!run.exit_code) run.exit_code = other.exit_code;
  // Only a record with steps can tell a memory kill from another failure.
  if (run.state == State::failed && other.state == State::out_of_memory) run.state = other.state;
  if (run.state == State::running) run.ended.reset();
  return run;
}

// A slice of history, or a dump made without duplicates, shows only some of a requeued job's runs.
std::vector<Run> joined_runs(std::vector<Run> runs, const std::vector<Run>& seen) {
  const auto known = std::ssize(runs);
  for (const Run& run : seen) {
    const auto end = runs.begin() + known;
    auto same = std::ranges::find(runs.begin(), end, run.started, &Run::started);
    if (same == end)
      same = std::find_if(runs.begin(), end, [&](const Run& old) { return is_same_run(old, run); });
    if (same != end) {
      *same = better_run(*same, run);
    } else {
      runs.push_back(run);
    }
  }
  std::ranges::stable_sort(runs, {}, &Run::started);
  for (std::size_t at = 0; at + 1 < runs.size(); ++at) runs[at].state = State::pending;
  return runs;
}

// Whether the record takes the job's story further than the ledger has it.
bool goes_further(const Job& job, const std::vector<Run>& known, const Observation& seen) {
  const bool has_later_run =
      !seen.runs.empty() && (known.empty() || (seen.runs.back().started > known.back().started &&
                                               !is_same_run(known.back(), seen.runs.back())));
  if (has_later_run) return true;
  if (!known.empty() && known.back().is_traced && !seen.runs.empty() && !seen.runs.back().is_traced)
    return is_final(seen.state);
  if (has_outcome(job.state))
    return seen.submitted > job.submitted && seen.submitted >= job.ended && !is_final(seen.state);
  if (known.empty()) return true;
  const Run& last = known.back();
  if (seen.runs.empty()) return seen.submitted > last.started || seen.ended >= known_end(last);
  if (!is_same_run(last, seen.runs.back())) return false;
  return !is_over(last) || seen.state != State::running;
}

void combine_with_known(const Job& job, std::vector<Run> known, Observation& seen) {
  const bool further = goes_further(job, known, seen);
  const bool is_final_word = is_final(seen.state) && seen.last_end() >= job.ended;
  seen.runs = joined_runs(std::move(known), seen.runs);
  if (further) return;
  const bool memory_kill =
      job.state == State::failed && !seen.runs.empty() && seen.runs.back().state == State::out_of_memory;
  seen.state = memory_kill ? State::out_of_memory : job.state;
  seen.reason = describe(job.reason);
  seen.ended = job.ended;
  seen.settled = job.settled;
  if (job.eligible) seen.eligible.reset();
  if (!job.account.empty() && !is_final_word) seen.account.clear();
  if (!job.partition.empty()) seen.partition.clear();
  if (job.grant && job.grant->time) seen.held.time.reset();
  if (job.grant) seen.held = {.time = seen.held.time};
}

// Of the queues that share a partition, the first that could have taken the job.
std::string queue_of_record(const Profile& profile, const std::string& partition, const Size& held) {
  const Queue* first = nullptr;
  for (const Queue& queue : profile.queues) {
    if (queue.partition != partition) continue;
    const auto within = [](const auto& value, const auto& bounds) {
      return !bounds.max || value <= bounds.max;
    };
    if (within(held.cores, queue.cores) && within(held.mem, queue.mem) && within(held.gpus, queue.gpus) &&
        within(held.time, queue.time)) {
      return queue.name;
    }
    if (first == nullptr) first = &queue;
  }
  return first != nullptr ? first->name : partition;
}

void fill_labels(Job& job, const Observation& seen, const Profile& profile) {
  // A job that was imported without its comment has only the class of its name.
  if (job.job_class == class_from_name(job.name) && (job.name.empty() || !seen.comment.empty())) {
    if (job.name.empty()) job.name = seen.name;
    job.job_class = class_from_labels(job.name, seen.comment);
  }
  if (job.user.empty()) job.user = seen.user;
  if (job.partition.empty() && (job.queue.empty() || !seen.partition.empty())) {
    job.partition = split_once(seen.partition, ',').first;
    job.queue = queue_of_record(profile, job.partition, seen.held);
  }
  Size& asked = job.requested;
  const Size& held = seen.held;
  if (!asked.cores) asked.cores = held.cores;
  if (!asked.mem) asked.mem = held.mem;
  if (!asked.gpus) asked.gpus = held.gpus;
  if (!asked.nodes) asked.nodes = held.nodes;
  if (!asked.time) asked.time = held.time;
  if (seen.submitted) job.submitted = std::min(job.submitted, *seen.submitted);
}

}  // namespace

// A requeue changes the submission time, but no two jobs have one id at once.
bool is_record_of(const Job& job, const Observation& seen) {
  const auto span = recorded_span(seen);
  if (!span) return !is_final(job.state);
  if (span->since == job.submitted) return true;
  if (job.source != JobSource::rq && !seen.user.empty() && !job.user.empty() && seen.user != job.user)
    return false;
  const bool same_name = seen.name.empty() || job.name.empty() || seen.name == job.name;
  const Seconds unseen = same_name ? longest_unseen_life : 0s;
  const Instant job_end = job.ended      ? *job.ended
                          : !job.settled ? distant_future
                                         : job.started.value_or(job.submitted) + unseen;
  const Instant seen_end = span->until + (is_final(seen.state) || job.source == JobSource::rq ? 0s : unseen);
  return begins_within(seen, {job.submitted - (seen_end - span->since), job_end});
}

bool is_shifted_record_of(const Job& job, const Observation& seen) {
  const auto span = recorded_span(seen);
  if (!span || !job.ended || !is_final(seen.state) || seen.name != job.name) return false;
  const Seconds shift = span->since - job.submitted;
  return shift != 0s && shift % 15min == 0s && std::chrono::abs(shift) <= 26h &&
         span->until - *job.ended == shift;
}

std::vector<Run> known_runs(const Job& job, const std::vector<Attempt>& attempts) {
  std::vector<Run> runs;
  for (const Attempt& attempt : attempts) {
    if (attempt.submission != job.submission) continue;
    Run& run = runs.emplace_back(attempt.run);
    if (run.state == State::running) run.ended.reset();
  }
  return runs;
}

Job job_from_record(const Observation& seen, const std::string& site, const Profile& profile) {
  Job job{.site = site, .source = JobSource::imported, .state = GuardedState(State::pending)};
  job.task_index = seen.index;
  job.job_id = seen.job_id;
  job.submitted = recorded_span(seen).value_or(TimeRange{}).since;
  const Size& held = seen.held;
  // Where the request is not recorded, what was billed stands in.
  const auto cores = held.cores || seen.runs.empty() ? held.cores : seen.runs.back().cores;
  if (cores) {
    job.grant = Grant{.nodes = held.cores ? held.nodes.value_or(1) : 1,
                      .cores = *cores,
                      .gpus = held.gpus.value_or(0),
                      .mem = held.mem > Bytes{} ? held.mem : std::nullopt,
                      .time = held.time};
  }
  fill_labels(job, seen, profile);
  return job;
}

void merge_record(Job& job, std::vector<Attempt>& attempts, Observation seen, const Profile& profile,
                  std::optional<Instant> tracked_at) {
  if (job.id != 0) {
    if (job.source != JobSource::rq) fill_labels(job, seen, profile);
    combine_with_known(job, known_runs(job, attempts), seen);
  }
  seen.all_runs = true;
  const Instant now = tracked_at.value_or(recorded_span(seen).value_or(TimeRange{{}, job.submitted}).until);
  reconcile(job, attempts, {.seen = &seen, .now = now}, profile);
  for (Attempt& attempt : attempts) {
    if (!attempt.time_limit && job.grant && attempt.submission == job.submission)
      attempt.time_limit = job.grant->time;
    if (attempt.queue.empty()) attempt.queue = job.queue;
  }
  if (tracked_at) return;
  job.settled = true;
  if (attempts.empty() || attempts.back().run.ended) return;
  Attempt& last = attempts.back();
  last.run.ended = last.seen = known_end(last.run);
}

}  // namespace rq
