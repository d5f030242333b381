// The runs of each job. Every change keeps the budgets' running totals and the usage blocks true.
#pragma once

#include <span>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"

namespace rq {

struct JobWithAttempts {
  Job job;
  std::vector<Attempt> attempts;
};

std::vector<Attempt> attempts_of(Ledger& ledger, JobId job);
/// Replaces them all.
void save_attempts(Ledger& ledger, JobId job, const std::vector<Attempt>& attempts);
/// For a job that has none yet.
void insert_attempts(Ledger& ledger, JobId job, const std::vector<Attempt>& attempts);
void insert_attempts(Ledger& ledger, std::span<JobWithAttempts* const> jobs);

/// What a pack has lent to its tasks, as attempts with negative cores, GPUs and charge. Sums over the ledger
/// take them in, and so count a pack only for its idle time. Other jobs have none.
std::vector<Attempt> loans_of(Ledger& ledger, const Job& job);
void save_loans(Ledger& ledger, const Job& job, const std::vector<Attempt>& loans);

}  // namespace rq
