// The user's own past runs, as evidence for sizing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/run.hpp"
#include "rq/model/selector.hpp"
#include "rq/sizing/learner.hpp"

namespace rq {

struct SiteClass {
  std::string site;
  std::string name;
};

/// The classes of the user's own jobs that ended in the range, or were submitted by then and have not ended.
std::vector<SiteClass> own_classes(Ledger& ledger, const Selector& selector, TimeRange range);

/// What the user's latest job of the class asked for, if that is known.
std::optional<Count> latest_requested_cores(Ledger& ledger, const SiteClass& job_class);

/// A completed attempt whose memory was measured. Amounts are per node.
struct MeasuredPeak {
  Instant started;
  std::optional<Bytes> input;
  std::optional<Bytes> granted;
  Bytes peak;
  Seconds elapsed{};
};

/// Of the user's own jobs of a class, oldest first.
std::vector<MeasuredPeak> measured_peaks(Ledger& ledger, const SiteClass& job_class, const Selector& selector,
                                         TimeRange range);

/// An ended attempt of the user's own, as evidence for sizing. Amounts are totals over its nodes.
struct PastAttempt {
  std::optional<Bytes> input;
  Run run;
  std::optional<Seconds> time_limit;
  /// rq asked for the same memory on each of its nodes.
  bool has_like_limits = false;
  /// A later attempt of the job completed with a peak over this one's limit.
  bool measured_later = false;

  std::optional<Bytes> node_limit() const;
  /// The most memory that one node may have had.
  std::optional<Bytes> node_peak() const;
};

/// The latest attempts of a class that completed or were killed at a limit, oldest first. By default
/// they are more than a learner keeps, since not every attempt measures both memory and time.
std::vector<PastAttempt> class_history(Ledger& ledger, const std::string& site, const std::string& job_class,
                                       Count most = 2 * sizing_window);

/// The user's own jobs, of any class, among the latest attempts that ended.
Workload recent_workload(Ledger& ledger, const std::string& site);

}  // namespace rq
