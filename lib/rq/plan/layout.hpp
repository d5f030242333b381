// From the many ways to state a size to cores, memory and GPUs per node.
#pragma once

#include "rq/model/resources.hpp"

namespace rq {

/// A layout that leaves the node count open comes out on one node, for each queue to spread.
/// Throws InputError where the parts contradict each other.
Grant per_node(const Size& size);

/// The most tasks that one node of the job gets.
Count tasks_on_a_node(const Grant& grant);

}  // namespace rq
