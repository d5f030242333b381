// What the record of one node says.
#pragma once

#include <string>

#include "rq/scheduler/common/node_shapes.hpp"
#include "rq/scheduler/pbs/jobs.hpp"

namespace rq::pbs {

/// Sites tie nodes to a queue by a node's `queue`, or by properties that the queue adds to each request.
bool node_serves(const Record& node, const Record& queue);

/// A host may be split into several virtual nodes.
std::string host_of(const Record& node);

bool is_in_service(const Record& node);
NodeShape shape_of(const Record& node, const JobDialect& dialect);

}  // namespace rq::pbs
