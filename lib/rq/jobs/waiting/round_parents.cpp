#include "rq/jobs/waiting/round_parents.hpp"

#include "rq/ledger/jobs.hpp"
#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

std::vector<ParentState> stored_states(const Site& site, const std::vector<Dependency>& parents) {
  std::map<JobId, ParentState> found;
  // A scratch ledger lacks the jobs that ended before it was made.
  for (Ledger* const ledger : {&site.ledger(), &site.history()}) {
    Selector missing;
    for (const Dependency& dependency : parents) {
      if (!found.contains(dependency.parent)) missing.ids.push_back(dependency.parent);
    }
    if (missing.ids.empty()) break;
    Query rows = ledger->query("SELECT id, state, reason FROM job WHERE " + selector_sql(missing));
    while (rows.next()) {
      ParentState& parent = found[rows.get<JobId>()];
      rows.read(parent.state, parent.reason);
    }
  }
  std::vector<ParentState> states;
  states.reserve(parents.size());
  for (const Dependency& dependency : parents)
    states.emplace_back(found.at(dependency.parent)).dependency = dependency;
  return states;
}

}  // namespace

void RoundParents::add_new(const OutgoingJob& outgoing) {
  if (!outgoing.job.key.empty()) new_by_key_.emplace(outgoing.job.key, &outgoing);
}

std::optional<std::vector<ParentState>> RoundParents::states_of(const Parents& parents) const {
  std::vector<ParentState> added;
  std::vector<Dependency> stored = parents.jobs;
  for (const auto& [key, needs_success] : parents.keys) {
    const auto [first, last] = new_by_key_.equal_range(key);
    for (auto entry = first; entry != last; ++entry) {
      const OutgoingJob& parent = *entry->second;
      if (parent.decision == Decision::full || parent.decision == Decision::no_fit) return std::nullopt;
      added.push_back({{parent.job.id, needs_success}, parent.job.state, parent.job.reason});
    }
    if (first != last && !first_key_part(site_.ledger(), site_.name(), key)) continue;
    std::vector<JobId> ids = jobs_with_key(site_.ledger(), site_.name(), key);
    if (ids.empty()) ids = jobs_with_key(site_.history(), site_.name(), key);
    if (ids.empty()) return std::nullopt;
    for (const JobId id : ids) stored.push_back({id, needs_success});
  }
  std::vector<ParentState> states = stored_states(site_, stored);
  states.insert(states.end(), added.begin(), added.end());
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
