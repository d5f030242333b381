// Plans as a submission would, and sends nothing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/jobs/options.hpp"
#include "rq/jobs/start/live_report.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct MatchRequest {
  JobOptions options;
  std::string script;
  Strings directives;
  std::string batch;
  /// Jobs in a row with the same answer share one PlacementRow.
  bool merge_alike = false;
  /// Also say how many such jobs would start now.
  bool live = false;
};

/// Where one job, or several like ones, would go. It refers to values that last while it is being handed
/// over.
struct PlacementRow {
  Count row = 1;
  std::string_view key;
  Count count = 1;
  Placed status = Placed::no_fit;
  const Strings* reasons = nullptr;
  /// These three are only known of a job that is placed.
  std::string_view queue;
  const Grant* grant = nullptr;
  std::optional<double> charge;
  /// Only for MatchRequest::live. The second has "QUEUE=N" for each queue that the job fits.
  std::optional<Count> fits_now;
  Strings fits_by_queue;

  void set_grant(std::string_view queue_name, const Grant& granted, double hourly_charge) {
    queue = queue_name;
    grant = &granted;
    charge = hourly_charge;
  }
};

/// Each step from request to grant.
struct Explanation {
  const Strings& steps;
  const std::vector<QueueVerdict>& verdicts;
  const Placement& placement;
};

/// All but `placed` may be empty.
struct MatchListener {
  std::function<void(const PlacementRow&)> placed;
  std::function<void(const Explanation&)> explained;
  ProgressCallback reading;
  /// For MatchRequest::live without a batch: the queues that the job fits.
  std::function<void(std::vector<LiveQueue>)> seen_live;
  /// The batch is a pipe with nothing in it yet, so its writer may be waiting for the answers so far.
  std::function<void()> before_waiting;
};

/// The status of the first job that is not placed, or of a batch with malformed rows.
Exit match(const Site& site, MatchRequest request, const MatchListener& listener);

}  // namespace rq
