#include "rq/intercept/workflow.hpp"

#include <fmt/format.h>

#include "rq/intercept/failure_file.hpp"
#include "rq/jobs/hold.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

/// For so long, another host takes it on trust that a workflow's owner lives.
constexpr Seconds workflow_trust = 10min;
constexpr Count most_workflow_notes = 20;

template <typename... Values>
std::vector<Workflow> workflows_where(Ledger& ledger, std::string_view condition, const Values&... values) {
  std::vector<Workflow> found;
  Query rows = ledger.query(
      fmt::format(
          "SELECT id, site, scheduler, profile, name, recipe, outlived, owner, expires, ended FROM workflow "
          "WHERE {}",
          condition),
      values...);
  while (rows.next()) {
    Workflow& row = found.emplace_back();
    rows.read(row.id, row.site, row.scheduler, row.profile, row.name, row.flags, row.outlived, row.owner,
              row.expires, row.ended);
  }
  return found;
}

std::vector<Job> unfinished_jobs_where(Ledger& ledger, WorkflowId id, std::string_view condition) {
  Selector chosen;
  for (Query rows =
           ledger.query(fmt::format("SELECT i.job FROM intercepted_job i CROSS JOIN job ON job.id = i.job "
                                    "WHERE workflow = ? AND i.ended IS NULL AND {}",
                                    condition),
                        id);
       rows.next();)
    chosen.ids.push_back(rows.get<JobId>());
  return chosen.ids.empty() ? std::vector<Job>{} : selected_jobs(ledger, chosen);
}

bool has_died(const Site& site, const Workflow& workflow) {
  const os::Liveness owner = site.processes().liveness_of(workflow.owner);
  return owner == os::Liveness::dead || (owner == os::Liveness::unknown && site.now() >= workflow.expires);
}

// Each job is parked once, so that the user's --release stands. True if any was put on hold.
bool park_deferred_jobs(const Site& site, const Workflow& workflow) {
  Ledger& ledger = site.ledger();
  bool held_any = false;
  for (Job& job : unfinished_jobs_where(ledger, workflow.id, "parked IS NULL AND state = 'deferred'")) {
    const bool needs_hold = job.wants_hold != true;
    ledger.run("UPDATE intercepted_job SET parked = ? WHERE job = ?", needs_hold, job.id);
    if (!needs_hold) continue;
    wish_hold(job, true);
    save_job(ledger, job);
    add_change(ledger, job.id, site.now(), "held, since its workflow had ended");
    held_any = true;
  }
  return held_any;
}

// A job that the scheduler has may yet come back to wait, for a retry.
void see_to_leftovers(const Site& site, const Workflow& workflow, bool died_unannounced) {
  Ledger& ledger = site.ledger();
  if (!workflow.outlived && (park_deferred_jobs(site, workflow) || died_unannounced)) {
    if (std::string message = describe_leftovers(ledger, workflow); !message.empty())
      add_event(ledger, site.name(),
                {.time = site.now(),
                 .kind = "workflow_ended",
                 .subject = std::to_string(workflow.id),
                 .message = std::move(message)});
  }
  if (!workflow.outlived &&
      ledger.value<bool>(
          "SELECT 1 FROM intercepted_job WHERE workflow = ? AND ended IS NULL AND parked IS NULL",
          workflow.id))
    return;
  ledger.run("UPDATE workflow SET settled = 1 WHERE id = ?", workflow.id);
}

}  // namespace

Workflow existing_workflow(Ledger& ledger, WorkflowId id) {
  std::vector<Workflow> found = workflows_where(ledger, "id = ?", id);
  if (found.empty()) {
    throw InputError(
        fmt::format("the ledger {} has no workflow {}; run the manager under rq-submit --intercept",
                    ledger.path().string(), id));
  }
  return std::move(found.front());
}

Workflow begin_workflow(const Site& site, const std::string& name, const JobSpec& flags, bool outlived) {
  Ledger& ledger = site.ledger();
  Workflow workflow;
  ledger.transact([&] {
    register_site(site);
    ledger.run(
        "DELETE FROM workflow_note WHERE workflow IN (SELECT id FROM workflow WHERE id = "
        "workflow_note.workflow AND ended < ?)",
        site.now() - workflow_trust);
    ledger.run("INSERT INTO workflow VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)", site.name(),
               site.backend().name, site.profile_file(), name, encode(flags), outlived,
               site.processes().self(), site.now() + workflow_trust);
    workflow = existing_workflow(ledger, ledger.last_row_id());
  });
  return workflow;
}

void keep_workflow_alive(const Site& site, Workflow& workflow) {
  const Instant expires = site.now() + workflow_trust;
  if (std::chrono::abs(expires - workflow.expires) < 1min) return;
  Ledger& ledger = site.ledger();
  ledger.transact([&] {
    if (existing_workflow(ledger, workflow.id).ended) {
      for (Job& job : unfinished_jobs_where(ledger, workflow.id, "parked AND state = 'deferred'")) {
        wish_hold(job, false);
        save_job(ledger, job);
        add_change(ledger, job.id, site.now(), "released, since its workflow goes on");
      }
      ledger.run("UPDATE intercepted_job SET parked = NULL WHERE workflow = ? AND ended IS NULL",
                 workflow.id);
    }
    ledger.run("UPDATE workflow SET expires = ?, ended = NULL, settled = 0 WHERE id = ?", expires,
               workflow.id);
  });
  workflow.expires = expires;
}

void end_workflow(const Site& site, Workflow& workflow) {
  workflow.ended = site.now();
  site.ledger().transact([&] {
    site.ledger().run("UPDATE workflow SET ended = ? WHERE id = ?", workflow.ended, workflow.id);
    see_to_leftovers(site, workflow, false);
  });
}

void tend_workflows(const Site& site) {
  Ledger& ledger = site.ledger();
  // Most passes have nothing to do here, and so need no write lock.
  if (!ledger.value<bool>("SELECT 1 FROM workflow WHERE site = ? AND NOT settled UNION ALL"
                          " SELECT 1 FROM intercepted_job INDEXED BY intercepted_untold"
                          " WHERE failure_file NOT NULL AND ended >= 0 LIMIT 1",
                          site.name()))
    return;
  ledger.transact([&] {
    publish_failures(site);
    for (const Workflow& workflow : workflows_where(ledger, "site = ? AND NOT settled", site.name())) {
      const bool died = !workflow.ended && has_died(site, workflow);
      if (died) ledger.run("UPDATE workflow SET ended = ? WHERE id = ?", site.now(), workflow.id);
      if (died || workflow.ended) see_to_leftovers(site, workflow, died);
    }
  });
}

std::string describe_leftovers(Ledger& ledger, const Workflow& workflow) {
  std::map<std::string, Count> by_kind;
  Count total = 0;
  for (const Job& job : unfinished_jobs_where(ledger, workflow.id, "NOT cancel_requested")) {
    const bool is_held = job.state == State::held || job.wants_hold == true;
    ++by_kind[job.state == State::running ? "running" : is_held ? "on hold" : "waiting"];
    ++total;
  }
  if (total == 0) return "";
  Strings parts;
  for (const auto& [kind, jobs] : by_kind) parts.push_back(fmt::format("{} {}", jobs, kind));
  return fmt::format(
      "workflow {0} ({1}) has ended and left {2}: {3}. To cancel {4}, run rq-submit --cancel workflow={0}{5}",
      workflow.id, printable(workflow.name), counted(total, "job"), join(parts, ", "),
      total == 1 ? "it" : "them",
      by_kind.contains("on hold")
          ? fmt::format("; to lift the hold, rq-submit --release workflow={}", workflow.id)
          : "");
}

void leave_note(Ledger& ledger, WorkflowId id, const std::string& text) {
  const Strings notes = notes_of(ledger, id);
  if (std::ssize(notes) < most_workflow_notes && !has(notes, text))
    ledger.run("INSERT INTO workflow_note SELECT ?1, ?2 EXCEPT SELECT * FROM workflow_note", id, text);
}

Strings notes_of(Ledger& ledger, WorkflowId id) {
  Strings notes;
  for (Query rows = ledger.query("SELECT text FROM workflow_note WHERE workflow = ? ORDER BY rowid", id);
       rows.next();)
    notes.push_back(rows.get<std::string>());
  return notes;
}

}  // namespace rq
