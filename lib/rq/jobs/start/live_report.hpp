// rq-match --live: what each queue has free, and how many of one job it would start.
#pragma once

#include <vector>

#include "rq/plan/planner.hpp"
#include "rq/table/columns.hpp"

namespace rq {

/// Empty members are unknown.
struct LiveQueue {
  const Queue* queue = nullptr;
  FreeAmounts free;
  std::optional<Count> waiting;
  std::optional<Count> fits_now;
};

/// Every queue, by `book.cluster`.
std::vector<LiveQueue> live_queues(const Profile& profile, const LimitBook& book);

/// Those that the job fits.
std::vector<LiveQueue> live_queues_for(const ResolvedRequest& resolved, const Profile& profile,
                                       const LimitBook& book);

/// free_cores, free_mem_bytes, free_gpus and waiting.
Columns<LiveQueue> free_columns();

}  // namespace rq
