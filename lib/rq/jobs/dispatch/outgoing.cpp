#include "rq/jobs/dispatch/outgoing.hpp"

#include <fmt/format.h>

#include "rq/plan/shape.hpp"

namespace rq {

Exit OutgoingJob::exit_status() const {
  if (decision == Decision::full) return Exit::full;
  if (decision == Decision::no_fit) return Exit::no_fit;
  if (decision != Decision::send || sent == SendStatus::accepted) return Exit::done;
  return sent == SendStatus::refused ? Exit::refused : Exit::unreachable;
}

void OutgoingJob::note_unsent(std::string why, SendStatus status) {
  sent = status;
  reasons = {std::move(why)};
  if (job.state == State::deferred) decision = Decision::deferred;
  if (job.state == State::cancelled) decision = Decision::cancelled;
}

Count priority_of(const ResolvedRequest& resolved) {
  return resolved.request->priority.value_or(resolved.value(&Layer::priority).value_or(0));
}

void allow_further_runs(Job& job, const JobSpec& spec, const ResolvedRequest& resolved) {
  if (spec.interactive || spec.is_pack) return;
  job.retries_left = spec.retries.value_or(resolved.value(&Layer::retry).value_or(0));
  job.continues_left =
      (resolved.request != nullptr ? resolved.agent() : spec.request.agent).continues.value_or(0);
}

AgentOptions agent_options_of(const JobSpec& spec, const ResolvedRequest& resolved) {
  if (spec.interactive) return {};
  AgentOptions options = resolved.agent();
  if (options.warning_lead && options.warning_lead >= resolved.padded.time) {
    // A class's or a default warning is for the jobs that are long enough.
    if (spec.request.agent.warning_lead) {
      throw InputError(
          fmt::format("a warning {} before the time limit needs a longer limit than that; give --time",
                      format_duration(*options.warning_lead)));
    }
    options.warning_lead.reset();
    options.warning_signal.reset();
  }
  return options;
}

void apply_plan(Job& job, const ResolvedRequest& resolved, const Placement& placement) {
  const Request& request = *resolved.request;
  const Grant& asked = resolved.requested;
  job.job_class = request.job_class;
  job.user = request.user;
  job.input = request.input;
  job.requested = {
      .nodes = asked.nodes, .cores = asked.cores, .mem = asked.mem, .gpus = asked.gpus, .time = asked.time};
  job.origins = resolved.origins;
  job.priority = priority_of(resolved);
  if (placement.queue == nullptr) return;
  job.grant = placement.grant;
  job.footprint = placement.footprint;
  job.queue = placement.queue->name;
  job.partition = placement.partition();
  job.account = placement.account;
  job.qos = placement.qos;
}

Placeholders size_as_told(const ResolvedRequest& resolved, const Queue* queue, const Grant& grant) {
  const Request& request = *resolved.request;
  Placeholders told{grant, request.input};
  // A whole node is counted with all its memory, but the job may use only what was asked for.
  if (queue != nullptr && takes_whole_nodes(grant, *queue) && !resolved.all_mem && !request.fills_nodes)
    told.grant.mem = grant.mem ? std::min(grant.mem, resolved.padded.mem) : resolved.padded.mem;
  // A job with one thread for each core pays for the other threads, but must not run on them.
  if (queue != nullptr && request.script.one_thread_per_core)
    told.grant.cores = ceil_div(grant.cores, queue->threads_per_core);
  return told;
}

JobSetting setting_of(const ResolvedRequest& resolved, const Queue* queue, const Grant& grant,
                      const JobSpec& spec) {
  JobSetting setting{.grant = size_as_told(resolved, queue, grant).grant};
  if (spec.is_pack) {
    // What a queue sets up is for the allocation, and what a class sets up is for each task.
    if (queue != nullptr) setting.prologue = queue->prologue;
    if (queue != nullptr && !queue->epilogue.empty()) setting.epilogues = {queue->epilogue};
    return setting;
  }
  setting.variables = job_variables(resolved, setting.grant);
  for (const auto& [name, value] : spec.variables) setting.variables[name] = value;
  Strings prologues;
  if (!spec.prologue.empty()) prologues.push_back(spec.prologue);
  if (queue != nullptr && !queue->prologue.empty()) prologues.push_back(queue->prologue);
  for (const Layer* layer : resolved.layers) {
    if (!layer->prologue.empty()) prologues.push_back(layer->prologue);
  }
  setting.prologue = join(prologues, "\n");
  if (queue != nullptr && !queue->epilogue.empty()) setting.epilogues.push_back(queue->epilogue);
  for (const Layer* layer : resolved.layers) {
    if (!layer->epilogue.empty()) setting.epilogues.insert(setting.epilogues.begin(), layer->epilogue);
  }
  return setting;
}

Strings written_directives(const ResolvedRequest& resolved, const Queue& queue) {
  Strings directives = queue.directives;
  for (std::string& directive : resolved.list(&Layer::directives)) directives.push_back(std::move(directive));
  return directives;
}

}  // namespace rq
