// Ended attempts with their jobs' labels, for the reports on waste and sizing.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// The views are valid during the visit. Amounts are totals over the nodes.
struct WasteRow {
  JobId job = 0;
  /// Has no end if the job has no ended attempt.
  Run run;
  std::optional<Seconds> time_limit;
  std::string_view queue;
  std::optional<Count> requested_cores;
  /// Only where rq submitted the job.
  std::optional<Count> planned_cores;
  std::optional<Count> tasks;
  bool exclusive = false;
  /// The values of the labels that were asked for.
  std::vector<std::string_view> labels;
};

using WasteVisitor = std::function<void(const WasteRow&)>;

/// Visits the attempts that ended in the range, job by job. `labels` are text columns of a job. The ledger is
/// held meanwhile, so `visit` must not print.
void scan_ended(Ledger& ledger, const Selector& selector, TimeRange range, const Strings& labels,
                const WasteVisitor& visit);

/// The same for these jobs, in this order. One without such an attempt is visited once.
void scan_ended_of(Ledger& ledger, std::span<const JobId> jobs, TimeRange range, const Strings& labels,
                   const WasteVisitor& visit);

struct SiteClass {
  std::string site;
  std::string name;
};

/// The classes of the user's own jobs that ended in the range, or were submitted by then and have not ended.
std::vector<SiteClass> own_classes(Ledger& ledger, const Selector& selector, TimeRange range);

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

}  // namespace rq
