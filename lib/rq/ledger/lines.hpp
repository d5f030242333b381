// Deferred jobs, by the line that they stand in (see LineId).
#pragma once

#include <compare>
#include <limits>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// Where a job stands among all deferred jobs. The smaller goes first.
struct Turn {
  Count priority = std::numeric_limits<Count>::max();
  JobId job = 0;

  bool operator<(const Turn& other) const {
    return priority != other.priority ? priority > other.priority : job < other.job;
  }
};

/// Jobs that are not below all of these are passed over.
struct SizeCeiling {
  static constexpr double none = std::numeric_limits<double>::max();

  double cores = none;
  double mem = none;
  double gpus = none;
  double core_hours = none;
  double gpu_hours = none;
  double charge = none;
};

/// The lines that have jobs.
std::vector<LineId> line_ids(Ledger& ledger, const std::string& site);

/// The next jobs of a line, in order.
std::vector<Turn> turns_in_line(Ledger& ledger, const std::string& site, LineId line, Turn after, Count most,
                                const SizeCeiling& ceiling = {});

/// Deferred jobs that wait for one queue and one reason.
struct DeferredJobs {
  std::string queue;
  Reason reason;
  Count jobs = 0;
  Count cores = 0;
};

/// A line's first job speaks for all of it, since passes keep only its reason up to date.
std::vector<DeferredJobs> deferred_totals(Ledger& ledger, const std::string& site);

}  // namespace rq
