#include "rq/scheduler/htcondor/jobs.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/common/observations.hpp"

namespace rq::htcondor {
namespace {

enum JobStatus : Count { idle = 1, running = 2, removed = 3, completed = 4, held = 5 };

enum HoldCode : Count {
  by_user = 1,
  job_policy = 3,
  submitted_on_hold = 15,
  spooling = 16,
  machine_policy = 21,
  system_policy = 26,
  out_of_resources = 34,
  job_duration = 46,
  execute_duration = 47,
};

/// The statuses above `held` are "sending output" and "suspended", and in both the job has its slot.
bool has_slot(Count status) { return status == running || status > held; }

/// The reason moves to the Last attribute when the job leaves the hold.
std::string_view hold_detail(const Ad& ad, const std::string& name) {
  return ad.text(name).empty() ? ad.text("Last" + name) : ad.text(name);
}

/// Sites write their own reasons, so the limit that a job broke is guessed from the words.
std::optional<State> limit_named_in(std::string_view reason) {
  const std::string words = lower_case(reason);
  if (contains(words, "memory")) return State::out_of_memory;
  if (contains_any(words, {"wall", "runtime", "run time", "time limit", "duration"})) return State::timeout;
  return std::nullopt;
}

std::pair<State, std::string_view> outcome_of_removal(const Ad& ad) {
  const Count code = to_integer(hold_detail(ad, "HoldReasonCode")).value_or(by_user);
  const bool was_held = ad.number("LastJobStatus") == held;
  if (!was_held || code == by_user || code == submitted_on_hold || code == spooling) {
    const std::string_view reason = ad.text("RemoveReason");
    const bool by_person = reason.empty() || contains(reason, "by user");
    return {by_person ? State::cancelled : limit_named_in(reason).value_or(State::cancelled), reason};
  }
  const std::string_view reason = hold_detail(ad, "HoldReason");
  if (code == job_duration || code == execute_duration) return {State::timeout, reason};
  const bool policy =
      code == job_policy || code == machine_policy || code == system_policy || code == out_of_resources;
  return {policy ? limit_named_in(reason).value_or(State::failed) : State::failed, reason};
}

std::optional<int> exit_code_of(const Ad& ad) {
  const bool signalled = ad.is_true("ExitBySignal");
  const auto code = ad.number(signalled ? "ExitSignal" : "ExitCode");
  if (!code || *code > 255) return std::nullopt;
  return static_cast<int>(*code) + (signalled ? 128 : 0);
}

std::optional<Milliseconds> cpu_time(const Ad& ad, const std::string& prefix) {
  const auto user = ad.number(prefix + "UserCpu");
  if (!user) return std::nullopt;
  return Seconds{*user + ad.number(prefix + "SysCpu").value_or(0)};
}

std::optional<Count> count_in(const Ad& ad, std::string_view name) {
  const auto count = ad.number(name);
  return count > max_count ? std::nullopt : count;
}

/// The request is billed: a job that reuses a claim is "provisioned" all that its predecessor had.
Run run_from(const Ad& ad, Instant started) {
  return {.started = started,
          .cores = count_in(ad, "RequestCpus"),
          .gpus = count_in(ad, "RequestGPUs").value_or(0),
          .nodes = 1,
          .mem = ad.size("RequestMemory", MiB)};
}

/// HTCondor keeps only sums of the attempts before the last, so they become one run.
Run earlier_runs(const Ad& ad, Instant started, Seconds elapsed, Seconds last_ended_run) {
  Run run = run_from(ad, started);
  run.ended = started + elapsed;
  run.elapsed = elapsed;
  run.state = State::pending;
  run.interrupted = true;
  // The request may have been edited since; only the slot time remembers.
  const auto slot_time = ad.number("CumulativeSlotTime");
  if (slot_time && run.cores && ad.number("CpusProvisioned") == run.cores) {
    const Count core_seconds = *slot_time - capped_product(*run.cores, last_ended_run.count());
    const Count cores = (core_seconds + elapsed.count() / 2) / elapsed.count();
    if (cores > 0 && cores < *run.cores) run.cores = cores;
  }
  return run;
}

std::vector<Run> runs_of(const Ad& ad, State state, Instant now) {
  const auto started = ad.instant("JobCurrentStartDate");
  const bool live = state == State::running;
  const Seconds total{ad.number("RemoteWallClockTime").value_or(0)};
  // A job whose files could not be opened has a start date, but never ran.
  if (!started ||
      (!live && ad.number("NumJobStarts").value_or(0) == 0 && ad.number("JobStatus") != completed)) {
    return {};
  }
  const Instant first_started = ad.instant("JobStartDate").value_or(*started);
  const bool repeated = first_started < *started;
  Seconds last_ended_run = live ? 0s : total;
  if (!live && repeated) {
    last_ended_run = std::min(total, Seconds{ad.number("LastRemoteWallClockTime").value_or(total.count())});
  }

  Run last = run_from(ad, *started);
  last.state = is_waiting(state) ? State::pending : state;
  last.elapsed = live ? std::max(0s, ad.instant("ServerTime").value_or(now) - *started) : last_ended_run;
  if (!live) last.ended = *started + last.elapsed;
  last.interrupted = state == State::pending;
  last.elapsed -= std::min(last.elapsed, Seconds{ad.number("CumulativeSuspensionTime").value_or(0)});
  if (ad.number("JobStatus") == completed) last.exit_code = exit_code_of(ad);
  last.cpu = cpu_time(ad, "Remote");
  const std::string_view slot = ad.text(live ? "RemoteHost" : "LastRemoteHost");
  last.node = slot.substr(slot.rfind('@') + 1);
  last.peak_mem = ad.size("ResidentSetSize_RAW", KiB);
  // A slot that turns the job away leaves a start date and a time, but is no start.
  const bool started_once = is_final(state) && ad.number("NumJobStarts") == 1;
  if (!repeated || total == last_ended_run || started_once) return {last};

  Run earlier = earlier_runs(ad, first_started, total - last_ended_run, last_ended_run);
  const auto all_cpu = cpu_time(ad, "CumulativeRemote");
  if (all_cpu && last.cpu && *all_cpu >= *last.cpu) earlier.cpu = *all_cpu - *last.cpu;
  return {earlier, last};
}

std::pair<State, std::string_view> state_of(const Ad& ad, Count status) {
  switch (status) {
    case idle: return {State::pending, ""};
    case held: return {State::held, ad.text("HoldReason")};
    case removed: return outcome_of_removal(ad);
    case completed: return {exit_code_of(ad) == 0 ? State::completed : State::failed, ""};
    default: return {State::running, ""};
  }
}

Observation identify(const Ad& ad) {
  const auto cluster = ad.number("ClusterId");
  const auto process = ad.number("ProcId");
  if (!cluster || !process || ad.number("JobStatus").value_or(0) == 0) {
    throw UnreachableError("HTCondor listed a job without its id or its status");
  }
  Observation job{.token = std::string(ad.text("RqToken")),
                  .shows_token = true,
                  .base_id = fmt::format("{}{}", *cluster, ad.is_true("RqOwnIndices") ? "[]" : ""),
                  .index = ad.number("RqIndex")};
  if (job.token.empty() && (*process > 0 || ad.number("TotalSubmitProcs") > 1)) job.index = process;
  job.job_id = task_id(job.base_id, job.index.value_or(*process));
  job.task_number = std::to_string(*process);
  return job;
}

}  // namespace

const Projection& job_projection() {
  static const Projection projection{
      word_list(
          "ClusterId ProcId TotalSubmitProcs JobStatus LastJobStatus JobUniverse Owner RqToken RqIndex "
          "RqOwnIndices QDate ServerTime EnteredCurrentStatus RequestCpus RequestMemory RequestGPUs "
          "AllowedJobDuration CpusProvisioned JobStartDate JobCurrentStartDate NumJobStarts "
          "RemoteWallClockTime LastRemoteWallClockTime CumulativeSlotTime CumulativeSuspensionTime "
          "RemoteUserCpu RemoteSysCpu CumulativeRemoteUserCpu CumulativeRemoteSysCpu ResidentSetSize_RAW "
          "ExitBySignal ExitCode ExitSignal HoldReasonCode LastHoldReasonCode"),
      word_list("JobBatchName Cmd AcctGroup RqQueue HoldReason LastHoldReason RemoveReason RemoteHost "
                "LastRemoteHost")};
  return projection;
}

Observation observe_job(const Ad& ad, bool in_history, Instant now) {
  Observation job = identify(ad);
  std::tie(job.state, job.reason) = state_of(ad, *ad.number("JobStatus"));
  job.name = ad.text("JobBatchName");
  if (job.name.empty()) job.name = Path(ad.text("Cmd")).filename().string();
  job.user = ad.text("Owner");
  job.account = ad.text("AcctGroup");
  job.partition = ad.text("RqQueue");
  job.submitted = ad.instant("QDate");
  job.held = {.nodes = 1,
              .cores = count_in(ad, "RequestCpus"),
              .mem = ad.size("RequestMemory", MiB),
              .gpus = count_in(ad, "RequestGPUs").value_or(0)};
  if (const auto limit = ad.number("AllowedJobDuration")) job.held.time = Seconds{*limit};
  // Until a removed job leaves the queue, its last attempt may be missing from the sums.
  const bool still_stopping = !in_history && ad.number("JobStatus") == removed;
  if (still_stopping) {
    job.state = has_slot(ad.number("LastJobStatus").value_or(idle)) ? State::running : State::held;
  }
  job.runs = runs_of(ad, job.state, now);
  job.all_runs = true;
  if (is_final(job.state) && job.runs.empty()) job.ended = ad.instant("EnteredCurrentStatus");
  job.settled = is_final(job.state);
  return job;
}

std::optional<LiveLoad> load_of(const Ad& ad) {
  const auto mem = ad.size("ResidentSetSize_RAW", KiB);
  if (!has_slot(ad.number("JobStatus").value_or(idle)) || !mem) return std::nullopt;
  return LiveLoad{.job_id = identify(ad).job_id, .cpu = cpu_time(ad, "Remote"), .mem = mem};
}

const Projection& sample_projection() {
  static const Projection projection{{"Owner", "JobStatus", "RequestCpus"}, {"ConcurrencyLimits"}};
  return projection;
}

QueueSample sample_of(const std::vector<Ad>& ads, std::string_view user) {
  using enum QueueSample::Activity;
  QueueSample sample;
  for (const Ad& ad : ads) {
    const Count status = ad.number("JobStatus").value_or(removed);
    if (status == removed || status == completed) continue;
    const bool free_to_start = status == idle && ad.text("ConcurrencyLimits").empty();
    const auto waiting = free_to_start ? waiting_for_resources : waiting_otherwise;
    add_to_sample(sample, {.mine = ad.text("Owner") == user,
                           .activity = has_slot(status) ? QueueSample::Activity::running : waiting,
                           .cores_each = count_in(ad, "RequestCpus").value_or(1)});
  }
  return sample;
}

}  // namespace rq::htcondor
