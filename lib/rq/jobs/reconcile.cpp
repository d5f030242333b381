#include "rq/jobs/reconcile.hpp"

#include <algorithm>
#include <csignal>

#include "rq/agent/measurements.hpp"
#include "rq/model/lifecycle.hpp"
#include "rq/plan/limits.hpp"

namespace rq {
namespace {

/// How long a job that has ended is still asked about, for accounting that lags or a lost job that turns up.
constexpr Seconds settling_time = one_day;
/// How long a retry waits for accounting to tell a memory kill from any other failure, and for a scheduler
/// to requeue an interrupted job itself.
constexpr Seconds retry_patience = 2min;
/// Schedulers round time limits up to a minute.
constexpr Seconds time_rounding = 59s;

double charge_for(const Job& job, const Profile& profile, Count cores, std::optional<Bytes> mem, Count gpus) {
  const Footprint& planned = job.footprint;
  // The rate at submission stands, unless the scheduler billed something else.
  if (planned.charge > 0 && cores == planned.cores && gpus == planned.gpus && mem == planned.mem)
    return planned.charge;
  const Queue* const queue = profile.find_queue(job.queue);
  return hourly_charge(queue != nullptr ? queue->charge : ChargeRates{}, cores, mem, gpus);
}

// Rates that the profile states override the scheduler's billing. Discovered rates do so only for rq's own
// jobs, since another tool's job may date from before them.
double charge_for_run(const Job& job, const Profile& profile, const Run& run) {
  const Queue* const queue = profile.find_queue(job.queue);
  const bool has_rates = queue != nullptr && queue->charge != ChargeRates{} &&
                         (!queue->discovered || job.source == JobSource::rq);
  if (run.billing && !has_rates) return static_cast<double>(*run.billing);
  return charge_for(job, profile, run.cores.value_or(0), run.mem, run.gpus.value_or(0));
}

// Whether the run had the same number of cores on every node, because rq asked for that or it filled them.
bool has_like_nodes(const Job& job, const Profile& profile, const Run& run) {
  if (job.source == JobSource::rq && job.grant && !job.grant->layout.free_nodes &&
      (job.grant->layout.tasks_per_node || !job.grant->layout.tasks)) {
    return true;
  }
  const Queue* const queue = profile.find_queue(job.queue);
  return queue != nullptr && queue->cores.max &&
         run.cores == capped_product(*queue->cores.max, run.nodes.value_or(1));
}

// The scheduler was not asked for this job's GPUs, so it reports none. They still count.
bool leaves_gpus_unsent(const Job& job, const Profile& profile) {
  const Queue* const queue = profile.find_queue(job.queue);
  return queue != nullptr && has(queue->unsent, "gpus");
}

void set_footprint(Job& job, const Profile& profile, Footprint footprint) {
  footprint.charge = charge_for(job, profile, footprint.cores, footprint.mem, footprint.gpus);
  job.footprint = footprint;
}

// The runs of a job's latest submission, while they are being brought up to date.
class Runs {
 public:
  Runs(const Job& job, std::vector<Attempt>& attempts) : job_(job), attempts_(attempts) {
    const auto earlier = [&](const Attempt& attempt) { return attempt.submission != job.submission; };
    const auto first = std::partition_point(attempts.begin(), attempts.end(), earlier);
    known_.assign(first, attempts.end());
    attempts.erase(first, attempts.end());
    for (const Attempt& attempt : known_) runs_.push_back(attempt.run);
  }

  bool empty() const { return runs_.empty(); }
  Run& last() { return runs_.back(); }

  void take_observed(const Observation& seen) {
    if (seen.runs.empty()) return;
    std::erase_if(runs_, [&](const Run& run) {
      return seen.all_runs || run.started >= seen.runs.front().started ||
             run.ended > seen.runs.front().started + 1s;
    });
    runs_.insert(runs_.end(), seen.runs.begin(), seen.runs.end());
  }

  // Each run takes the record that started nearest to it; clocks differ, so they never agree exactly.
  void take_recorded(std::span<const RecordedRun> records, bool scheduler_knows_last) {
    std::vector<const RecordedRun*> unused;
    for (const RecordedRun& record : records) unused.push_back(&record);
    for (auto run = runs_.rbegin(); run != runs_.rend() && !unused.empty(); ++run) {
      const auto nearest = std::ranges::min_element(unused, {}, [&](const RecordedRun* record) {
        return std::chrono::abs(record->run.started - run->started);
      });
      const Run& recorded = (*nearest)->run;
      if (run->ended && recorded.started > *run->ended + 1min) continue;
      unused.erase(nearest);
      if (!run->cpu && recorded.ended) run->cpu = recorded.cpu;
      if (!run->cores) run->cores = recorded.cores;
      if (run->ended || (scheduler_knows_last && run == runs_.rbegin())) continue;
      // Some schedulers give a start to the minute only, so a whole record knows better.
      if (recorded.ended) run->started = recorded.started;
      run->elapsed = std::max(recorded.started + recorded.elapsed - run->started, recorded.elapsed);
      if (recorded.ended) finish(*run, recorded.state, recorded.exit_code);
    }
    for (const RecordedRun* record : unused) {
      if (!scheduler_knows_last || record->run.started < runs_.back().started) runs_.push_back(record->run);
    }
    std::ranges::stable_sort(runs_, {}, &Run::started);
  }

  /// Ends the runs that nobody saw end, where they were last known to be running.
  void close_open(std::optional<Instant> last_seen, State last_state) {
    for (std::size_t at = 0; at < runs_.size(); ++at) {
      Run& run = runs_[at];
      const bool is_last = at + 1 == runs_.size();
      if (run.ended || (is_last && last_state == State::running)) continue;
      if (last_seen && (is_last || *last_seen < runs_[at + 1].started)) {
        run.elapsed = std::max(run.elapsed, *last_seen - run.started);
      }
      finish(run, is_last && is_final(last_state) ? last_state : State::pending, std::nullopt);
    }
  }

  void write_back(const Profile& profile, const Evidence& evidence) {
    for (const Run& run : runs_) {
      Attempt& attempt = attempts_.emplace_back(attempt_for(run, profile, evidence.now));
      take_measurement(attempt.run, evidence.measured);
      // A pack's tasks have its CPU time.
      if (job_.is_pack()) attempt.run.cpu.reset();
    }
  }

 private:
  static void finish(Run& run, State state, std::optional<int> exit_code) {
    run.ended = run.started + run.elapsed;
    run.state = state;
    run.exit_code = exit_code;
  }

  Attempt attempt_for(const Run& observed, const Profile& profile, Instant now) const {
    const auto found =
        std::ranges::find(known_, observed.started, [](const Attempt& old) { return old.run.started; });
    const Attempt fresh{.run = {.cores = job_.grant ? std::optional{job_.footprint.cores} : std::nullopt,
                                .gpus = job_.footprint.gpus,
                                .nodes = job_.grant ? std::optional{job_.grant->nodes} : std::nullopt,
                                .mem = job_.footprint.mem},
                        .queue = job_.queue,
                        .time_limit = job_.grant ? job_.grant->time : std::nullopt,
                        .submission = job_.submission,
                        .task_index = job_.task_index};
    const Attempt& before = found != known_.end() ? *found : fresh;
    Attempt attempt = before;
    Run& run = attempt.run = observed;
    if (run.gpus == 0 && leaves_gpus_unsent(job_, profile)) run.gpus.reset();
    run.fill_gaps_from(before.run);
    if (const auto even = std::exchange(run.even_node_peak_mem, {});
        even && has_like_nodes(job_, profile, run))
      run.node_peak_mem = even;
    if (&before == &fresh || run.cores != before.run.cores || run.gpus != before.run.gpus ||
        run.mem != before.run.mem || run.billing != before.run.billing) {
      attempt.hourly_charge = charge_for_run(job_, profile, run);
    }
    attempt.seen = run.ended.value_or(std::max(now, run.started));
    // A run that just goes on needs no write: its elapsed time follows from the clock.
    const bool on_course =
        run.elapsed == before.run.elapsed || std::chrono::abs(before.elapsed_at(now) - run.elapsed) < 5s;
    if (&before != &fresh && !run.ended && !before.run.ended && on_course) {
      run.elapsed = before.run.elapsed;
      attempt.seen = before.seen;
    }
    return attempt;
  }

  const Job& job_;
  std::vector<Attempt>& attempts_;
  std::vector<Attempt> known_;
  std::vector<Run> runs_;
};

// Estimates drift with every pass, which must not rewrite every waiting job.
void take_expected_start(Job& job, const Observation& seen, Instant now) {
  // Slurm puts a job that it cannot plan a year ahead.
  const auto expected = seen.state == State::pending && seen.expected_start < now + 300 * one_day
                            ? seen.expected_start
                            : std::nullopt;
  if (!expected || !job.expected_start ||
      std::chrono::abs(*expected - *job.expected_start) > std::max<Seconds>((*expected - now) / 20, 1min))
    job.expected_start = expected;
}

void apply_sighting(Job& job, Runs& runs, const Evidence& evidence, const Profile& profile) {
  const Observation& seen = *evidence.seen;
  const bool is_updating = job.update_deadline >= evidence.now;
  if (!is_updating) take_held_size(job, seen, profile);
  if (job.job_id.empty()) job.job_id = seen.job_id;
  // Slurm writes accounts in lower case, while limits go by the user's spelling.
  if (!seen.account.empty() && !equal_ignoring_case(job.account, seen.account) &&
      (!is_updating || job.account.empty()))
    job.account = seen.account;
  if (seen.eligible) job.eligible = seen.eligible;
  take_expected_start(job, seen, evidence.now);
  runs.take_observed(seen);
  runs.take_recorded(evidence.records, !seen.runs.empty());
  runs.close_open(job.last_seen ? job.last_seen : evidence.previous_listing, seen.state);
  job.missing_since.reset();
  job.last_seen.reset();

  const bool ran_to_end = !runs.empty() && runs.last().state != State::pending;
  const Instant ended =
      (ran_to_end ? runs.last().ended : seen.ended).value_or(job.ended.value_or(evidence.now));
  const bool cause_pending = seen.state == State::failed && !seen.settled && job.may_run_again() &&
                             !is_final(job.state) && evidence.now - ended < retry_patience;
  const bool is_well = seen.state == State::running || seen.state == State::completed;
  change_state(job, {Trigger::observed, cause_pending ? State::running : seen.state,
                     Reason::quoting(is_well ? "" : seen.reason), ended});
  // One that the scheduler keeps listing is asked about until its removal has worked.
  job.settled =
      is_final(job.state) && !seen.must_be_removed && (seen.settled || evidence.now - ended > settling_time);
}

// How a job ended, when all that is left of it is its own record.
State state_from_record(const Job& job, const RecordedRun& record) {
  const bool stopped = record.signalled || !record.run.ended;
  const Seconds unseen = record.run.ended ? 5s : record_heartbeat + 5s;
  if (stopped && job.cancel_requested) return State::cancelled;
  if (stopped && job.footprint.time &&
      record.run.elapsed + std::min(unseen, *job.footprint.time / 2) >= *job.footprint.time) {
    return State::timeout;
  }
  return record.run.ended ? record.run.state : State::lost;
}

// Empty while it is too early to say.
std::optional<State> state_from_silence(const Job& job, const Evidence& evidence, Seconds grace) {
  const RecordedRun* const record = evidence.records.empty() ? nullptr : &evidence.records.back();
  if (record != nullptr && record->run.ended) return state_from_record(job, *record);
  if (job.state == State::submitting && record == nullptr) {
    const bool overdue =
        evidence.submission == nullptr || evidence.now > evidence.submission->deadline + grace;
    if (!overdue) return std::nullopt;
    return job.cancel_requested ? State::cancelled : State::lost;
  }
  if (job.cancel_requested) return State::cancelled;
  const bool beating =
      record != nullptr && evidence.now < record->run.started + record->run.elapsed + 2 * record_heartbeat;
  if (beating || !job.missing_since || evidence.now - *job.missing_since < grace) return std::nullopt;
  return record != nullptr ? state_from_record(job, *record) : State::lost;
}

void apply_silence(Job& job, Runs& runs, const Evidence& evidence, Seconds grace) {
  const bool recorded_end = !evidence.records.empty() && evidence.records.back().run.ended;
  if (!evidence.complete && !recorded_end) return;
  if (is_final(job.state) && (job.state != State::lost || !recorded_end)) {
    job.settled =
        evidence.now - job.ended.value_or(distant_past) > (job.state == State::lost ? settling_time : grace);
    return;
  }
  const auto state = state_from_silence(job, evidence, grace);
  if (job.state != State::submitting && (!job.missing_since || *job.missing_since > evidence.now)) {
    job.missing_since = evidence.now;
    job.last_seen = evidence.previous_listing;
  }
  if (!state) return;
  // Once one task of a submission has been seen, the others have arrived too.
  const bool never_arrived = state == State::lost && job.state == State::submitting &&
                             evidence.records.empty() && evidence.submission != nullptr &&
                             evidence.submission->base_id.empty();
  if (never_arrived && evidence.may_wait)
    return give_back(job, true, {Reason::Kind::never_arrived}, evidence.now);

  const bool had_ended = !runs.empty() && runs.last().ended;
  runs.take_recorded(evidence.records, false);
  runs.close_open(job.last_seen, *state);
  if (!runs.empty() && (!had_ended || recorded_end)) runs.last().state = *state;
  const bool never_seen = job.job_id.empty() && runs.empty();
  Reason reason;
  if (*state == State::lost) reason.kind = never_seen ? Reason::Kind::never_arrived : Reason::Kind::forgotten;
  if (never_seen && job.attempts == 0) job.key_part.reset();
  change_state(
      job, {Trigger::vanished, *state, std::move(reason), recorded_end ? *runs.last().ended : evidence.now});
  job.settled = recorded_end && evidence.complete && evidence.now - *job.ended > grace;
}

// The time alone tells that rq's warning has come, so no record from the node is needed. A scheduler's own
// warning shows in the exit status, and may come a minute earlier than was asked for.
bool failed_after_warning(const Job& job, const Attempt& attempt) {
  const Run& run = attempt.run;
  if (job.state != State::failed || run.state != State::failed || run.interrupted || !attempt.time_limit)
    return false;
  if (job.warning_lead) return run.elapsed + 1s >= *attempt.time_limit - *job.warning_lead;
  const bool is_signalled = run.exit_code == 128 + SIGUSR1 || run.exit_code == 128 + SIGUSR2;
  return job.may_run_again() && is_signalled && run.elapsed >= *attempt.time_limit - 2min;
}

void take_billed_size(Job& job, const Attempt& attempt) {
  const Run& run = attempt.run;
  if (!run.cores || run.state == State::pending) return;
  if (!job.grant) job.grant.emplace();
  Grant& grant = *job.grant;
  const Count nodes = std::max<Count>(run.nodes.value_or(grant.nodes), 1);
  if (nodes != grant.nodes || *run.cores != grant.total_cores()) grant.cores = ceil_div(*run.cores, nodes);
  if (run.gpus && *run.gpus != grant.total_gpus()) grant.gpus = ceil_div(*run.gpus, nodes);
  if (run.mem && (run.mem != grant.total_mem() || nodes != grant.nodes)) {
    grant.mem = Bytes{ceil_div(run.mem->count(), nodes)};
  }
  grant.nodes = nodes;
  job.footprint = {*run.cores, run.gpus.value_or(0), run.mem, job.footprint.time, attempt.hourly_charge};
}

}  // namespace

void take_held_size(Job& job, const Observation& seen, const Profile& profile) {
  // A job that is requeued may again start in any partition of its list.
  if (contains(seen.partition, ",")) {
    if (job.source == JobSource::rq) job.partition = seen.partition;
  } else if (!seen.partition.empty() && !job.partition.empty() && seen.partition != job.partition) {
    const Queue* queue = profile.find_queue(job.update_queue.empty() ? job.queue : job.update_queue);
    if (queue == nullptr || queue->partition != seen.partition) {
      const auto found = std::ranges::find(profile.queues, seen.partition, &Queue::partition);
      queue = found != profile.queues.end() ? &*found : nullptr;
    }
    job.queue = queue != nullptr ? queue->name : seen.partition;
    job.partition = seen.partition;
    job.footprint.charge = 0;
  }
  const bool was_updating = std::exchange(job.update_deadline, std::nullopt).has_value();
  job.update_queue.clear();
  const Size& held = seen.held;
  if (!job.grant && !held.cores) return;
  const std::optional<Grant> before = job.grant;
  if (!job.grant) job.grant.emplace();
  Grant& grant = *job.grant;
  if (held.time && (!grant.time || *held.time < *grant.time || *held.time > *grant.time + time_rounding)) {
    grant.time = held.time;
  }
  // Once it runs, its attempt says what it was given. A layout or a whole node is not in these figures.
  const Queue* const queue = profile.find_queue(job.queue);
  const bool is_whole =
      grant.exclusive || (before && queue != nullptr && queue->whole_node && job.source == JobSource::rq);
  if (seen.runs.empty() && !is_whole && !grant.layout.free_nodes) {
    if (!grant.layout.has_tasks()) {
      grant.cores = held.cores.value_or(grant.cores);
      if (held.gpus > 0 || !leaves_gpus_unsent(job, profile)) grant.gpus = held.gpus.value_or(grant.gpus);
      if (!grant.layout.min_nodes) grant.nodes = held.nodes.value_or(grant.nodes);
    }
    if (held.mem > Bytes{} && held.mem != grant.mem) {
      grant.mem = held.mem;
      grant.mem_per_core.reset();
    }
  }
  if (grant == before && !was_updating && job.footprint.charge > 0 && !held.total_cores) return;
  if (was_updating) job.footprint.charge = 0;
  Footprint footprint = job.footprint;
  // The footprint of a heterogeneous job, or of one that leaves choices to the scheduler, does not follow
  // from its grant. So only the parts that changed are worked out again.
  const bool anew = !before || was_updating;
  if (anew || grant.total_cores() != before->total_cores()) footprint.cores = grant.total_cores();
  if (anew || grant.total_gpus() != before->total_gpus()) footprint.gpus = grant.total_gpus();
  if (grant.mem && (anew || grant.total_mem() != before->total_mem())) footprint.mem = grant.total_mem();
  if (held.total_cores && seen.runs.empty() && !is_whole) {
    footprint.cores = *held.total_cores;
    if (held.total_mem) footprint.mem = held.total_mem;
  }
  if (grant.time) footprint.time = grant.time;
  set_footprint(job, profile, footprint);
}

void reconcile(Job& job, std::vector<Attempt>& attempts, const Evidence& evidence, const Profile& profile) {
  Runs runs(job, attempts);
  if (evidence.seen != nullptr) {
    apply_sighting(job, runs, evidence, profile);
  } else {
    apply_silence(job, runs, evidence, profile.site.grace);
  }
  runs.write_back(profile, evidence);
  job.attempts = std::ssize(attempts);
  if (runs.empty()) return;
  Attempt& last = attempts.back();
  if (failed_after_warning(job, last)) {
    change_state(job, {Trigger::observed, State::timeout,
                       Reason::quoting("it was warned, and had not finished"), *job.ended});
    last.run.state = State::timeout;
  }
  job.started = last.run.started;
  job.exit_code = is_final(job.state) ? last.run.exit_code : std::nullopt;
  take_billed_size(job, last);
}

}  // namespace rq
