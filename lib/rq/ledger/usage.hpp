// Sums over many jobs: what is held now, and what was used.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// The user's own unfinished jobs that share these labels.
struct Holding {
  std::string queue;
  std::string job_class;
  std::string account;
  std::string user;
  std::string pool;
  State state = State::pending;
  Reason reason;
  /// The queue that an update is moving them to.
  std::string update_queue;
  /// Empty unless the jobs may start in any of several.
  std::string listed_partitions;
  std::string qos;

  Count jobs = 0;
  Count cores = 0;
  Count gpus = 0;
  /// Of the jobs whose memory is known.
  Bytes mem;
  Count jobs_without_mem = 0;
  /// What they may still use before their time is up.
  double core_hours = 0;
  double gpu_hours = 0;
  double charge = 0;
};

/// Deferred jobs hold nothing, and are not among them.
std::vector<Holding> holdings(Ledger& ledger, const std::string& site, Instant now);

/// One attempt, or a job that has had none. The views are valid during the visit.
struct UsageRow {
  JobId job = 0;
  /// For a job without an attempt, both are when it was submitted. A running attempt ends now.
  Instant started;
  Instant ended;
  Seconds elapsed{};
  Count cores = 0;
  Count gpus = 0;
  double hourly_charge = 0;
  std::optional<Milliseconds> cpu;
  /// The values of the labels that were asked for.
  std::vector<std::string_view> labels;
};

/// Visits what touches the range, in no set order. `labels` are among site, source, user, account, name,
/// class, queue, pool and state. The ledger is held meanwhile, so `visit` must only add up.
void scan_usage(Ledger& ledger, const Selector& selector, TimeRange range, Instant now, const Strings& labels,
                const std::function<void(const UsageRow&)>& visit);

/// The same for the attempts that ended in `ends`, always row by row.
void scan_attempts_by_end(Ledger& ledger, TimeRange ends, const Strings& labels,
                          const std::function<void(const UsageRow&)>& visit);

}  // namespace rq
