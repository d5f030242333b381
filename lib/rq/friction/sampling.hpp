#pragma once

#include <optional>

#include "rq/site/site.hpp"

namespace rq {

/// Stores a sample of everybody's queue, if one is due. A pass calls this when it has listed the queue.
void sample_cluster(const Site& site);

/// How many jobs of other people wait for resources where the limit holds; empty without a recent sample.
std::optional<Count> others_waiting(const Site& site, const Limit& limit, Instant now);

}  // namespace rq
