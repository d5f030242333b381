#include "rq/intercept/submission.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/jobs/commitments.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/shown_id.hpp"
#include "rq/sizing/advisor.hpp"

namespace rq {
namespace {

bool fits_when_idle(const Site& site, std::span<const OutgoingJob> tasks) {
  LedgerAdvisor advisor(site);
  const Request& request = tasks.front().spec.request;
  const ResolvedRequest resolved = resolve(site.profile(), request, &advisor);
  return std::ranges::any_of(site.profile().queues, [&](const Queue& queue) {
    LimitBook book = empty_book(site, site.now());
    return std::ranges::all_of(tasks, [&](const OutgoingJob&) {
      const Placement placement = place_in(queue, site.profile(), resolved, book);
      if (placement.status == Placed::yes) admit(book, placement, request);
      return placement.status == Placed::yes;
    });
  });
}

void require_one_call(const Site& site, std::span<const OutgoingJob> tasks) {
  const auto goes_with_first = [&](const OutgoingJob& task) {
    return task.decision == Decision::send && task.job.queue == tasks.front().job.queue;
  };
  if (tasks.front().decision == Decision::no_fit || std::ranges::all_of(tasks, goes_with_first)) return;
  if (fits_when_idle(site, tasks)) throw Error("a limit is full", Exit::full);
  throw Error(
      fmt::format("this manager needs its array of {} sent whole, which is more than the profile's limits "
                  "allow at one time; submit smaller arrays or single jobs",
                  counted(std::ssize(tasks), "task")),
      Exit::no_fit);
}

}  // namespace

std::vector<OutgoingJob> submit_for_workflow(const Site& site, const Workflow& workflow,
                                             WorkflowSubmission submission) {
  Ledger& ledger = site.ledger();
  SubmitRequest& request = submission.request;
  const bool goes_whole = submission.shows_real_id && request.source && request.source->directives.array;
  request.defer = !goes_whole;
  request.gathers = true;
  // A task of a pack has no id of Slurm's.
  if (submission.shows_real_id) request.options.request.agent.pack = 0s;
  JobId first_id = 0;
  JobId shown_id = 0;
  std::span<OutgoingJob> tasks;
  std::vector<std::optional<Count>> indices;
  DispatchOptions dispatch{.is_fresh = !workflow.outlived && workflow.is_attended(site.now())};
  // Jobs that may wait are all stored or none is, and in this order, so their ids are known.
  dispatch.before_planning = [&](std::span<OutgoingJob> jobs) {
    tasks = jobs;
    first_id = next_job_id(ledger);
    shown_id = shown_id_of(first_id + std::ssize(jobs) - 1);
    for (OutgoingJob& task : jobs) {
      indices.push_back(task.spec.array_index);
      if (submission.name_task)
        submission.name_task(task.spec, shown_id, shown_id_of(first_id + (&task - jobs.data())));
    }
  };
  if (goes_whole)
    dispatch.after_planning = [&](std::span<const OutgoingJob> jobs) { require_one_call(site, jobs); };
  dispatch.on_added = [&](const Job& job) {
    const auto position = static_cast<std::size_t>(job.id - first_id);
    ledger.run("INSERT INTO intercepted_job VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)", job.id, workflow.id,
               submission.shows_real_id ? std::nullopt : std::optional{shown_id}, indices.at(position),
               submission.partition, submission.comment, tasks[position].spec.directory,
               submission.failure_file, job.ended);
    // A manager that has gone into the background can still submit after its workflow's end.
    if (position == 0) ledger.run("UPDATE workflow SET settled = 0 WHERE id = ? AND settled", workflow.id);
  };
  std::vector<OutgoingJob> results;
  submit(site, std::move(request),
         {.dispatched = [&](std::span<const OutgoingJob> jobs) { results.assign(jobs.begin(), jobs.end()); }},
         std::move(dispatch));
  return results;
}

}  // namespace rq
