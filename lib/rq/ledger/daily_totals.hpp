// What is left of pruned jobs.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// What the jobs of one daily total have in common.
struct DailyKey {
  std::string site;
  std::string source;
  std::string user;
  std::string account;
  std::string job_class;
  std::string queue;
  std::string pool;
  std::string state;
  Instant day;
  /// The last day before this total on which the jobs had a part, anywhere and in this queue.
  std::optional<Instant> seen_before;
  std::optional<Instant> in_queue_before;

  /// By the name of a job's column. Empty for one that is not kept.
  std::string_view label(std::string_view name) const;
  auto operator<=>(const DailyKey&) const = default;
};

struct DailyAmounts {
  /// The first and the last moment of use, within the day.
  Instant started = distant_future;
  Instant ended = distant_past;
  /// The jobs had all ended before this.
  Instant pruned_until;
  Count jobs = 0;
  double core_seconds = 0;
  double gpu_seconds = 0;
  double charge_seconds = 0;
  std::optional<double> cpu_ms;

  /// How much of the use falls in the range, from 0 to 1, if it was even.
  double share_in(TimeRange range) const;
};

struct DailyTotal : DailyKey, DailyAmounts {};

void insert_daily_total(Ledger& ledger, const DailyTotal& total);

/// Visits those that touch the range, oldest first. A selector by id, name, key or job_id finds none.
void scan_daily_totals(Ledger& ledger, const Selector& selector, TimeRange range,
                       const std::function<void(const DailyTotal&)>& visit);

/// The time before which jobs were pruned; nothing if no pruned job touched the range.
std::optional<Instant> pruned_until(Ledger& ledger, TimeRange range = {});

bool has_daily_totals(Ledger& ledger);

/// Whether a job that the ledger lacks is in the totals, as far as they can tell.
bool is_in_daily_totals(Ledger& ledger, const Job& job, const std::vector<Attempt>& attempts);

}  // namespace rq
