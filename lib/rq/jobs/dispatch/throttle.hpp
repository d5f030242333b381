// A scheduler throttles one submission, and rq may send an array in several: behind a limit, to different
// queues, or for a retry. The throttle holds for them all if the array has either just one submission in the
// scheduler, or no more tasks there than may run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/ledger/ledger.hpp"

namespace rq {

/// One array's tasks in the scheduler, with those that are being reserved.
class ThrottledArray {
 public:
  ThrottledArray(Count throttle, Count in_scheduler) : throttle_(throttle), tasks_(in_scheduler) {}

  /// The queue of its only submission, while further tasks can still join that.
  const Queue* only_queue() const { return only_group_ ? queue_ : nullptr; }

  /// For a task that would go in the SubmitGroup at this position.
  bool has_room(std::size_t group) const { return tasks_ == 0 || only_group_ == group || tasks_ < throttle_; }
  void admit(const Queue& queue, std::size_t group);

 private:
  Count throttle_;
  Count tasks_;
  std::optional<std::size_t> only_group_;
  const Queue* queue_ = nullptr;
};

/// For one transaction that reserves.
class ThrottledArrays {
 public:
  /// Null for a job without a throttle.
  ThrottledArray* array_of(Ledger& ledger, const OutgoingJob& outgoing);

 private:
  /// Its bundle and JobSpec::array_row.
  using ArrayName = std::pair<std::string, std::optional<Count>>;

  std::optional<std::map<ArrayName, Count>> in_scheduler_;
  std::map<ArrayName, ThrottledArray> arrays_;
};

}  // namespace rq
