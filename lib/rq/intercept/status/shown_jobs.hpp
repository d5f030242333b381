// The ledger's jobs as a manager knows them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rq/site/site.hpp"

namespace rq {

/// Amounts are totals over its nodes.
struct ShownJob {
  /// 0 for a job that rq did not submit.
  JobId ledger_id = 0;
  /// Of the job, or of its whole array.
  std::string id;
  std::optional<Count> index;
  /// It goes by rq's id, and not Slurm's.
  bool is_intercepted = false;
  std::string scheduler_id;
  std::string name;
  State state = State::pending;
  Reason reason;
  std::optional<int> exit_code;
  std::string partition;
  /// Those that the manager asked for, where rq may have sent the job elsewhere.
  std::string asked_partitions;
  std::string account;
  std::string qos;
  std::string comment;
  std::string directory;
  std::string node;
  std::optional<Count> nodes;
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  std::optional<Seconds> time_limit;
  std::optional<Instant> submitted;
  /// Empty while it waits, also for a retry.
  std::optional<Instant> started;
  std::optional<Instant> ended;

  std::string task_id() const;
  /// As Slurm has it, each task of an array has a number of its own.
  std::string own_number() const;
  Seconds elapsed(Instant now) const { return started ? std::max(ended.value_or(now) - *started, 0s) : 0s; }
};

/// One of rq's ids in a command's arguments: "2000000007", "2000000007_3" or "2000000007_[1-3]".
struct ShownName {
  JobId id = 0;
  /// Ascending. With none, it is all tasks.
  std::vector<Count> indices;
  /// It has a step after it, such as ".batch".
  bool is_step = false;
};
/// Nothing unless the word starts with one of rq's ids. Throws InputError if the rest makes no sense.
std::optional<ShownName> to_shown_name(std::string_view word);

std::vector<ShownJob> jobs_named(Ledger& ledger, const std::string& site, const ShownName& name);

/// The intercepted jobs that had not ended by `since`, oldest first. As in Slurm, a refused one is no job.
std::vector<ShownJob> intercepted_jobs(Ledger& ledger, const std::string& site, Instant since);
/// The user's other jobs in the scheduler's queue, under its ids.
std::vector<ShownJob> other_queued_jobs(Ledger& ledger, const std::string& site);

/// For a pass that has listed the queue. It keeps them only while a workflow at a Slurm site may ask.
void keep_untracked_jobs(const Site& site, std::span<const Observation> jobs);

}  // namespace rq
