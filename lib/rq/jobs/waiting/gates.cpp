#include "rq/jobs/waiting/gates.hpp"

#include <set>

#include <fmt/format.h>

#include "rq/jobs/bundle.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/lifecycle.hpp"

namespace rq {
namespace {

constexpr Count gates_per_transaction = 2000;

class GateKeeper {
 public:
  GateKeeper(const Site& site, const std::string& environment)
      : site_(site), ledger_(site.ledger()), environment_(environment) {}

  std::vector<JobId> run() && {
    for (bool more = true; more;) {
      ledger_.transact([&] {
        for (Count left = gates_per_transaction; more && left > 0; --left) more = settle_next();
      });
    }
    forget_environments(site_, unused_environments_);
    return std::move(revived_);
  }

 private:
  bool settle_next() {
    const auto gate = ledger_.value<std::string>("SELECT gate FROM due_gate LIMIT 1");
    if (!gate) return false;
    ledger_.run("DELETE FROM due_gate WHERE gate = ?", gate);
    const Reason verdict = verdict_on(parents_at(ledger_, *gate));
    if (verdict.blames_parent()) {
      cancel_children(*gate, verdict);
      return true;
    }
    revive_children(*gate);
    if (verdict == Reason{}) free_children(*gate);
    return true;
  }

  void cancel_children(const std::string& gate, const Reason& verdict) {
    for (Job& job : jobs_at_gate(ledger_, gate, State::deferred)) {
      change_state(job, {Trigger::withdrawn, State::cancelled, verdict, site_.now()});
      save_job(ledger_, job);
      report_end(ledger_, job, site_.now());
      unused_environments_.insert(job.environment);
    }
  }

  void revive_children(const std::string& gate) {
    for (Job& job : jobs_at_gate(ledger_, gate, State::cancelled)) {
      const bool has_environment =
          job.reason.kind == Reason::Kind::parent_lost && site_.now() - *job.ended < files_kept;
      if (!job.reason.blames_parent() || (environment_.empty() && !has_environment)) continue;
      auto spec = readable_spec(job.encoded_spec);
      if (!spec || revive(ledger_, job, std::move(*spec))) continue;
      if (!environment_.empty()) job.environment = environment_;
      save_job(ledger_, job);
      add_change(ledger_, job.id, site_.now(), "revived with its parent");
      revived_.push_back(job.id);
    }
  }

  void free_children(const std::string& gate) {
    for (const auto& [waiting, line] : {std::pair{Reason::Kind::awaits_parents, unsorted_line},
                                        {Reason::Kind::awaits_input, unmeasured_line}}) {
      ledger_.run(
          "UPDATE job INDEXED BY job_at_gate SET version = version + 1, reason = NULL, line = ?"
          " WHERE gate = ? AND state = 'deferred' AND reason = ?",
          line, gate, Reason{waiting});
    }
  }

  const Site& site_;
  Ledger& ledger_;
  const std::string& environment_;
  std::set<std::string> unused_environments_;
  std::vector<JobId> revived_;
};

}  // namespace

void add_gate(Ledger& ledger, const std::string& gate, std::span<const Dependency> parents) {
  for (const Dependency& dependency : parents)
    ledger.run("INSERT OR IGNORE INTO gate_parent VALUES (?, ?, ?)", gate, dependency.parent,
               dependency.needs_success);
}

std::vector<ParentState> parents_at(Ledger& ledger, const std::string& gate) {
  std::vector<ParentState> parents;
  Query rows = ledger.query(
      "SELECT parent, needs_success, state, reason FROM gate_parent p CROSS JOIN job ON job.id = parent "
      "WHERE p.gate = ?",
      gate);
  while (rows.next()) {
    ParentState& parent = parents.emplace_back();
    rows.read(parent.dependency.parent, parent.dependency.needs_success, parent.state, parent.reason);
  }
  return parents;
}

Reason verdict_on(std::span<const ParentState> parents) {
  using enum Reason::Kind;
  Reason verdict;
  for (const auto& [dependency, state, reason] : parents) {
    if (!is_final(state) && verdict == Reason{}) verdict = {awaits_parents};
    if (!is_final(state) || !dependency.needs_success || state == State::completed) continue;
    const bool may_turn_up = state == State::lost || reason.kind == parent_lost;
    verdict = {may_turn_up ? parent_lost : parent_failed,
               fmt::format("{} {}", dependency.parent, name_of(state))};
    if (!may_turn_up) break;
  }
  return verdict;
}

std::vector<JobId> settle_gates(const Site& site, const std::string& environment) {
  return GateKeeper(site, environment).run();
}

std::optional<JobId> revive(Ledger& ledger, Job& job, JobSpec spec) {
  if (!job.key.empty() && !job.key_part) {
    // Ledger format 1 did not store the key's part, which was then the job's ordinal.
    const Count part =
        spec.key_part.value_or(first_key_part(ledger, job.site, job.key) ? spec.ordinal.value_or(0) : 0);
    if (const auto holder = find_job_by_key(ledger, job.site, job.key, part)) return holder->id;
    job.key_part = part;
  }
  spec.defer = true;
  job.encoded_spec = encode(spec);
  job.cancel_requested = false;
  change_state(job, {Trigger::revived, State::deferred});
  return std::nullopt;
}

}  // namespace rq
