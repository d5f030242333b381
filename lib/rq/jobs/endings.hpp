#pragma once

#include <string>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

/// "job 7 (align)", or "job 7 (align, key s1)".
std::string job_title(const Job& job);

/// "job 7 (align) ended: failed, exit status 3; its log is /work/align.out".
std::string describe_end(Ledger& ledger, const Job& job);

/// Writes an event if the job has ended badly, for whoever is to be told.
void report_end(Ledger& ledger, const Job& job, Instant now);

}  // namespace rq
