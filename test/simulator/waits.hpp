// How long our jobs wait on a BusyCluster, under each way of choosing their partition.
#pragma once

#include <string>

namespace rq::simulator {

/// JSON Lines, with a record for each pairing of the two SWF logs and each way.
std::string compare_waits(const std::string& first_log, const std::string& second_log);

}  // namespace rq::simulator
