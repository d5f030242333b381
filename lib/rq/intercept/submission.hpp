// Submits one job, or one array, for a workflow.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rq/intercept/workflow.hpp"
#include "rq/jobs/submit.hpp"

namespace rq {

struct WorkflowSubmission {
  SubmitRequest request;
  /// As the manager gave them, for the front ends to show.
  std::string partition;
  std::string comment;
  /// See failure_file.hpp.
  std::string failure_file;
  /// The manager gets the scheduler's own id, so an array goes out whole or not at all.
  bool shows_real_id = false;
  /// Fits a task to the ids that the manager will know it by: that of the job or array, and its own.
  std::function<void(JobSpec& spec, JobId shown_id, JobId own_shown_id)> name_task;
};

/// The jobs in order, of which the last gives an array its id, as in Slurm. If an array has to go out whole
/// and a limit leaves no room for that now, it throws an Error with Exit::full and has submitted nothing.
std::vector<OutgoingJob> submit_for_workflow(const Site& site, const Workflow& workflow,
                                             WorkflowSubmission submission);

}  // namespace rq
