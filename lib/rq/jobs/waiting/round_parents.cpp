#include "rq/jobs/waiting/round_parents.hpp"

#include "rq/ledger/jobs.hpp"

namespace rq {

void RoundParents::add_new(const OutgoingJob& outgoing) {
  if (!outgoing.job.key.empty()) new_by_key_.emplace(outgoing.job.key, &outgoing);
}

std::optional<std::vector<ParentState>> RoundParents::states_of(const Parents& parents) const {
  std::vector<ParentState> states;
  const auto add = [&](const Job& job, bool needs_success) {
    states.push_back({{job.id, needs_success}, job.state, job.reason});
  };
  // A scratch ledger lacks the jobs that ended before it was made.
  const auto add_stored = [&](JobId id, bool needs_success) {
    const std::optional<Job> job = find_job(site_.ledger(), id);
    add(job ? *job : find_job(site_.history(), id).value(), needs_success);
  };
  for (const Dependency& dependency : parents.jobs) add_stored(dependency.parent, dependency.needs_success);
  for (const auto& [key, needs_success] : parents.keys) {
    const auto [first, last] = new_by_key_.equal_range(key);
    for (auto entry = first; entry != last; ++entry) {
      const OutgoingJob& parent = *entry->second;
      if (parent.decision == Decision::full || parent.decision == Decision::no_fit) return std::nullopt;
      add(parent.job, needs_success);
    }
    if (first != last && !first_key_part(site_.ledger(), site_.name(), key)) continue;
    std::vector<JobId> ids = jobs_with_key(site_.ledger(), site_.name(), key);
    if (ids.empty()) ids = jobs_with_key(site_.history(), site_.name(), key);
    if (ids.empty()) return std::nullopt;
    for (const JobId id : ids) add_stored(id, needs_success);
  }
  return states;
}

const std::optional<Reason>& RoundParents::verdict_for(const OutgoingJob& outgoing) {
  const auto [entry, is_new] = verdicts_.try_emplace(outgoing.job.gate, Reason{});
  if (!is_new || outgoing.job.gate.empty()) return entry->second;
  const auto states =
      outgoing.parents ? states_of(*outgoing.parents) : parents_at(site_.ledger(), outgoing.job.gate);
  return entry->second = states ? std::optional{verdict_on(*states)} : std::nullopt;
}

void RoundParents::store_gate(const Parents& parents) {
  if (!stored_gates_.insert(parents.gate).second) return;
  std::vector<Dependency> dependencies = parents.jobs;
  const auto by_key = states_of({.keys = parents.keys});
  for (const ParentState& parent : by_key.value()) dependencies.push_back(parent.dependency);
  add_gate(site_.ledger(), parents.gate, dependencies);
}

}  // namespace rq
