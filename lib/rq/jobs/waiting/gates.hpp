// Jobs that wait for the same parents share a *gate*. The ledger notes a gate as due when one of its parents
// ends, so children cost nothing until then.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rq/jobs/spec.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct Dependency {
  JobId parent = 0;
  bool needs_success = true;
};

struct ParentState {
  Dependency dependency;
  State state = State::pending;
  Reason reason;
};

void add_gate(Ledger& ledger, const std::string& gate, std::span<const Dependency> parents);
std::vector<ParentState> parents_at(Ledger& ledger, const std::string& gate);

/// `awaits_parents`, `parent_failed`, `parent_lost`, or no reason if their children may go.
Reason verdict_on(std::span<const ParentState> parents);

/// Acts on the gates that are due: it frees their children, cancels them and their own children in turn, or
/// revives those whose lost parent has turned up. With an `environment`, it also gives that to the children
/// of failed parents that are to run again, and revives them. Returns the jobs that it revived.
std::vector<JobId> settle_gates(const Site& site, const std::string& environment = "");

/// Defers a job that has ended, with its key. If another job has taken the key since, this changes nothing
/// and returns that job. The caller saves it.
std::optional<JobId> revive(Ledger& ledger, Job& job, JobSpec spec);

}  // namespace rq
