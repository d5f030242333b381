// accounting.jsonl, which Open Cluster Scheduler 9 writes in the place of the accounting file.
#pragma once

#include <string_view>

#include "rq/scheduler/gridengine/record.hpp"

namespace rq::gridengine {

/// Throws InputError.
Record parse_json_record(std::string_view line);

/// The line may be cut short.
bool starts_json_record(std::string_view line);

}  // namespace rq::gridengine
