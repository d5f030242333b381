// The front ends that are given jobs' ids. Each throws NotUnderstood before it has done anything.
#pragma once

#include "rq/intercept/status/query.hpp"

namespace rq {

FrontEndAnswer answer_squeue(Ledger& ledger, const Workflow& workflow, const Strings& arguments, Instant now);
FrontEndAnswer answer_sacct(Ledger& ledger, const Workflow& workflow, const Strings& arguments, Instant now);

struct Cancellation {
  std::vector<JobId> jobs;
  /// As FrontEndAnswer::rest.
  std::optional<Strings> rest;
};
Cancellation read_scancel(Ledger& ledger, const Workflow& workflow, const Strings& arguments);

}  // namespace rq
