// The second step of a dispatch: the calls to the scheduler, and a transaction for each answer.
#pragma once

#include <optional>
#include <vector>

#include "rq/jobs/dispatch_options.hpp"
#include "rq/jobs/submit_group.hpp"

namespace rq {

/// Adds the group's record to the ledger, and points its jobs at it; the caller saves them. `recorded`: they
/// leave run records. `at_once`: the call follows the commit directly, which saves the usual job a commit.
void open_submission(const Site& site, SubmitGroup& group, bool recorded, bool at_once);

class Sender {
 public:
  Sender(const Site& site, const DispatchOptions& options) : site_(site), options_(options) {}

  /// Whether nothing will come between reserving and the first call.
  bool calls_at_once() const { return !site_.profile().site.submit_interval && !stopped_by_; }

  void send_all(std::vector<SubmitGroup> groups);

 private:
  void send(SubmitGroup& group);
  bool mark_sending(SubmitGroup& group);
  SubmitAnswer call_scheduler(const SubmitGroup& group);
  void confirm(SubmitGroup& group, const SubmitAnswer& answer);

  const Site& site_;
  const DispatchOptions& options_;
  /// Set once the scheduler has stopped answering, so that the rest is not sent after it.
  std::optional<SubmitAnswer> stopped_by_;
};

}  // namespace rq
