// A *workflow* is one run of a manager, such as Snakemake, under rq-submit --intercept. The manager calls the
// *front ends*: rq's own sbatch, squeue, sacct and scancel.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "rq/jobs/spec.hpp"
#include "rq/model/selector.hpp"
#include "rq/site/site.hpp"

namespace rq {

using WorkflowId = std::int64_t;

struct Workflow {
  WorkflowId id = 0;
  std::string site;
  std::string scheduler;
  /// As Site::profile_file().
  std::string profile;
  /// The manager's command, without its folder and arguments.
  std::string name;
  /// An encoded JobSpec with what the flags ask of every job: its request, retries and directives.
  std::string flags;
  /// Its deferred jobs go on when it has ended.
  bool outlived = false;
  /// The process that makes its passes; see os::process_identity().
  std::string owner;
  Instant expires;
  std::optional<Instant> ended;

  /// As far as the ledger alone can tell.
  bool is_attended(Instant now) const { return !ended && now < expires; }
  Selector jobs() const { return Selector{}.where("workflow", {std::to_string(id)}); }
};

/// Throws InputError if the ledger has no such workflow.
Workflow existing_workflow(Ledger& ledger, WorkflowId id);

/// Adds a workflow that this process owns.
Workflow begin_workflow(const Site& site, const std::string& name, const JobSpec& flags, bool outlived);
/// Shows other hosts that its owner lives. If one took it for dead, this releases the jobs which that held.
void keep_workflow_alive(const Site& site, Workflow& workflow);
/// Puts its deferred jobs on hold, unless they are to outlive it.
void end_workflow(const Site& site, Workflow& workflow);

/// For every pass, before it sends deferred jobs: tells managers of failures that are final, and puts on hold
/// the deferred jobs of workflows that have ended or died.
void tend_workflows(const Site& site);

/// What it has left unfinished, and how to cancel that. Empty if there is nothing.
std::string describe_leftovers(Ledger& ledger, const Workflow& workflow);

/// Keeps the first few different notes, for the workflow's owner to print.
void leave_note(Ledger& ledger, WorkflowId id, const std::string& text);
/// Oldest first.
Strings notes_of(Ledger& ledger, WorkflowId id);

}  // namespace rq
