#include "rq/jobs/update/change.hpp"

#include <fmt/format.h>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/plan/shape.hpp"
#include "rq/site/check.hpp"

namespace rq {
namespace {

// A whole node's size would hide a change of the cores or memory that are asked for within it.
Grant as_requested(const Job& job, const Queue& queue) {
  Grant grant = *job.grant;
  if (!takes_whole_nodes(grant, queue) || job.source != JobSource::rq) return grant;
  grant.cores = job.requested.cores.value_or(grant.cores);
  grant.gpus = job.requested.gpus.value_or(grant.gpus);
  if (job.requested.mem) grant.mem = job.requested.mem;
  return grant;
}

// The scheduler knows nothing of what a queue leaves unsent, so it has nothing to change or to read back.
Grant without_unsent(Grant grant, const Queue* queue, const Size& script) {
  if (queue == nullptr) return grant;
  if (has(queue->unsent, "disk")) grant.disk = script.disk;
  if (has(queue->unsent, "gpus") && !states_gpus(script)) {
    grant.gpus = 0;
    grant.gpu_type.clear();
  }
  return grant;
}

}  // namespace

Change change_between(const Site& site, const Job& before, const Job& after, const ResolvedRequest& resolved,
                      const Queue& queue, const JobSpec& spec) {
  const Profile& profile = site.profile();
  const Size& script = spec.request.script;
  const Strings written = written_directives(resolved, queue);
  const Placeholders told = size_as_told(resolved, &queue, *after.grant);
  return {.from = without_unsent(as_requested(before, queue), profile.find_queue(before.queue), script),
          .to = without_unsent(as_requested(after, queue), &queue, script),
          .from_partition = before.partition,
          .to_partition = after.partition,
          .account = after.account != before.account ? after.account : "",
          .qos = after.qos != before.qos ? after.qos : "",
          .directives = concat(profile_directives(site.scheduler(), written, told).options, spec.directives),
          .sent = size_to_send(profile, resolved, queue),
          .directives_follow_size = told.fill_each(written) != written,
          .is_held = before.state == State::held};
}

std::string directive_fault(const Site& site, const Job& before, const Job& after,
                            const ResolvedRequest& resolved, const Queue& queue) {
  if (before.source != JobSource::rq || site.scheduler().traits().updates_directives) return "";
  const Placeholders was{as_requested(before, queue), before.input};
  const Placeholders now{as_requested(after, queue), after.input};
  for (const std::string& directive : written_directives(resolved, queue)) {
    if (was.fill(directive) == now.fill(directive)) continue;
    return fmt::format(
        "the directive {} depends on the job's size, and cannot be changed while the job waits; cancel it "
        "and submit it again",
        in_quotes(directive));
  }
  return "";
}

}  // namespace rq
