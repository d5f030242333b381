// The second step of a dispatch: the calls to the scheduler, and a transaction for each answer.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/jobs/dispatch/dispatch_options.hpp"
#include "rq/jobs/dispatch/submit_group.hpp"

namespace rq {

class Sender {
 public:
  Sender(const Site& site, const DispatchOptions& options) : site_(site), options_(options) {}

  /// Whether nothing will come between reserving and the first call.
  bool calls_at_once() const {
    return !site_.profile().site.submit_interval && !stopped_by_ && caps_.empty();
  }

  bool is_stopped() const { return stopped_by_.has_value(); }

  /// Call it at the end of the transaction that reserves the groups. For a command's only job, the submit
  /// command then loads during the commit, which hides most of that commit's time.
  void warm_up(const std::vector<SubmitGroup>& groups);

  /// Outside a pass, a ledger that fails meanwhile throws nothing: the jobs say what became of them, so that
  /// the ids of those that exist are still printed.
  void send_all(std::vector<SubmitGroup> groups);

 private:
  /// An answer, and for one that made no job, which other jobs would get it too.
  struct Outcome : SubmitAnswer {
    Shared shared = Shared::shape;
    /// It is rq that found the fault, before any call.
    bool is_own_fault = false;
  };
  /// What refusals have shown of how many jobs a queue takes for now.
  struct Cap {
    /// A call for this many jobs would be refused.
    Count too_many = max_count;
    Outcome refusal;
  };

  void send(SubmitGroup group);
  bool may_go_in_parts(const SubmitGroup& group) const;
  Cap* cap_for(const SubmitGroup& group);
  void hold_behind_cap(SubmitGroup group, const Cap& cap);
  void split(SubmitGroup group, SendStatus status, Count most);
  bool mark_sending(SubmitGroup& group);
  bool fall_back(SubmitGroup& group, const Outcome& refusal);
  Outcome call_scheduler(const SubmitGroup& group);
  void note_silence(const Outcome& answer);
  void confirm(SubmitGroup& group, const Outcome& answer);
  bool record_answer(OutgoingJob& outgoing, const Outcome& answer, std::optional<Fingerprint> likeness);
  Reason reason_for(const Outcome& answer, const OutgoingJob& outgoing) const;
  bool may_wait(const Outcome& answer, const OutgoingJob& outgoing) const;
  void abandon(const Error& error);
  void heed_late_wishes(const SubmitGroup& group);

  const Site& site_;
  const DispatchOptions& options_;
  std::deque<SubmitGroup> waiting_;
  /// By queue, account and QOS, since a cap can be on any of them.
  std::map<Strings, Cap> caps_;
  /// Set once the scheduler has stopped answering, so that the rest is not sent after it.
  std::optional<Outcome> stopped_by_;
  Count calls_not_made_ = 0;
  /// The jobs that are being sent, and whether the scheduler may have them.
  std::vector<OutgoingJob*> current_;
  bool may_have_current_ = false;
};

}  // namespace rq
