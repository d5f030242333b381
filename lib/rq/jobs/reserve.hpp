// The first step of a dispatch: one transaction that plans jobs and takes their room.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "rq/jobs/dispatch_options.hpp"
#include "rq/jobs/send.hpp"
#include "rq/jobs/throttle.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {

class Reserver {
 public:
  Reserver(const Site& site, const DispatchOptions& options, LedgerAdvisor& advisor);

  /// Decides on each job and stores it. Those that are to be sent are `submitting`, and in one of the groups.
  std::vector<SubmitGroup> reserve(std::vector<OutgoingJob>& jobs, const Sender& sender);

  /// Of new jobs with the same key only the first was planned. Once it is sent, this tells the others.
  void answer_twins();

  const LimitBook& book() const { return book_; }

 private:
  void plan(OutgoingJob& outgoing, GroupBuilder& builder);
  bool find_twin(OutgoingJob& outgoing);
  const Reason& held_by_parents(const Job& job);
  void defer(OutgoingJob& outgoing, Reason reason);
  void store(OutgoingJob& outgoing);

  const Site& site_;
  const DispatchOptions& options_;
  LedgerAdvisor& advisor_;
  LimitBook book_;

  /// What is known during one call of reserve().
  struct Round {
    Instant now;
    std::map<std::string, Reason> parents_by_bundle;
    std::map<std::string, std::int64_t> revision_by_class;
    std::map<std::pair<std::string, Count>, const OutgoingJob*> new_keys;
    std::vector<std::pair<OutgoingJob*, const OutgoingJob*>> twins;
    ThrottledArrays arrays;
    std::vector<OutgoingJob*> to_store;
  };
  Round round_;
};

}  // namespace rq
