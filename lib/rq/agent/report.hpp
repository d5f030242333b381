#pragma once

#include <string>
#include <utility>
#include <vector>

#include "rq/agent/messages.hpp"

namespace rq {

/// Labels and lines for a job's details, each with a sparkline. `samples` are as latest_samples() gives them.
std::vector<std::pair<std::string, std::string>> describe_samples(const Job& job,
                                                                  const std::vector<AgentRecord>& samples,
                                                                  Instant now, bool unicode);

}  // namespace rq
