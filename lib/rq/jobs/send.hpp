// The second step of a dispatch: the calls to the scheduler, and a transaction for each answer.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/jobs/dispatch_options.hpp"
#include "rq/jobs/submit_group.hpp"

namespace rq {

class Sender {
 public:
  Sender(const Site& site, const DispatchOptions& options) : site_(site), options_(options) {}

  /// Whether nothing will come between reserving and the first call.
  bool calls_at_once() const {
    return !site_.profile().site.submit_interval && !stopped_by_ && caps_.empty();
  }

  void send_all(std::vector<SubmitGroup> groups);

 private:
  /// What refusals have shown of a site's cap on queued jobs.
  struct Cap {
    /// A call for this many jobs would be refused.
    Count too_many = max_count;
    SubmitAnswer refusal;
  };

  void send(SubmitGroup group);
  bool may_go_in_parts(const SubmitGroup& group) const;
  Cap* cap_for(const SubmitGroup& group);
  void hold_behind_cap(SubmitGroup group, const Cap& cap);
  void split(SubmitGroup group, SendStatus status, Count most);
  bool mark_sending(SubmitGroup& group);
  SubmitAnswer call_scheduler(const SubmitGroup& group);
  void confirm(SubmitGroup& group, const SubmitAnswer& answer);
  void cancel_latecomers(const SubmitGroup& group);

  const Site& site_;
  const DispatchOptions& options_;
  std::deque<SubmitGroup> waiting_;
  /// By queue, account and QOS, since a cap can be on any of them.
  std::map<Strings, Cap> caps_;
  /// Set once the scheduler has stopped answering, so that the rest is not sent after it.
  std::optional<SubmitAnswer> stopped_by_;
};

}  // namespace rq
