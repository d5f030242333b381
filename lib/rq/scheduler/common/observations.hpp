// Gathers a scheduler's job records into a history or a sample of the queue.
#pragma once

#include <vector>

#include "rq/scheduler/types.hpp"

namespace rq {

/// The last history that was fetched. Such a fetch has no upper end, so it serves the later slices too.
struct FetchedHistory {
  HistoryQuery query;
  std::vector<Observation> jobs;

  bool serves(const HistoryQuery& next) const {
    return query.range.since <= next.range.since && query.account == next.account &&
           query.all_users == next.all_users;
  }
  void deliver(const HistoryQuery& next, const HistorySink& sink) const;
};

/// Adds a job to a sample, joined with the one before it if they are alike.
void add_to_sample(QueueSample& sample, QueueSample::Jobs jobs);

}  // namespace rq
