// How a job that leaves its nodes to the scheduler is counted in one queue.
#pragma once

#include "rq/model/resources.hpp"
#include "rq/profile/site.hpp"

namespace rq {

/// As few nodes as hold the tasks.
void spread_tasks(Grant& grant, const Queue& queue);

/// A script's GPUs in all go on as few nodes as hold them and its tasks.
void spread_gpus(Grant& grant, const Size& script, const Queue& queue);

/// Of a range of nodes, the queue may not have the most, and the fewest may not hold the tasks.
void narrow_node_range(Grant& grant, const Queue& queue);

/// Of a range of slots, the job gets no more than the queue has.
void narrow_slot_range(Grant& grant, Count least, const Queue& queue);

/// Each chunk is counted on a node of its own, unless the queue's bounds need several on one.
void pack_chunks(Grant& grant, const Queue& queue);

/// On fewer nodes than there are unlike parts, each node holds at least its share of their sums.
void hold_unlike_parts(Grant& grant, const Size& script);

}  // namespace rq
