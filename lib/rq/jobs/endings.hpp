#pragma once

#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// "job 7 (align) ended: failed, exit status 3".
std::string describe_end(const Job& job);

/// Writes an event if the job has ended badly, for whoever is to be told.
void report_end(Ledger& ledger, const Job& job, Instant now);

}  // namespace rq
