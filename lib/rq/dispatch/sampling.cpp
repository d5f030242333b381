#include "rq/dispatch/sampling.hpp"

namespace rq {

void sample_cluster(Session& /*session*/) {}

std::optional<Count> others_waiting(Session& /*session*/, const Limit& /*limit*/, Instant /*now*/) {
  return std::nullopt;
}

}  // namespace rq
