#include "rq/scheduler/slurm/status/components.hpp"

#include <algorithm>

namespace rq::slurm {
namespace {

// The sum is unknown if either part is.
template <typename T>
void add_up(std::optional<T>& sum, const std::optional<T>& more) {
  sum = sum && more ? std::optional<T>{*sum + *more} : std::nullopt;
}

// A component without GPUs, or without a step, has no figure for these.
template <typename T>
void add_known(std::optional<T>& sum, const std::optional<T>& more) {
  if (more) sum = sum.value_or(T{}) + *more;
}

void add_run(Run& run, const Run& part) {
  add_up(run.cores, part.cores);
  add_up(run.nodes, part.nodes);
  add_up(run.mem, part.mem);
  add_known(run.gpus, part.gpus);
  add_known(run.cpu, part.cpu);
  add_known(run.billing, part.billing);
  // Components may share a node.
  auto on_a_node = run.peak_on_a_node();
  add_known(on_a_node, part.peak_on_a_node());
  add_known(run.peak_mem, part.peak_mem);
  run.node_peak_mem = on_a_node < run.peak_mem ? on_a_node : std::nullopt;
  run.even_node_peak_mem.reset();
  add_known(run.gpu_time, part.gpu_time);
  run.peak_gpu_mem = std::max(run.peak_gpu_mem, part.peak_gpu_mem);
}

// The script runs in the first component, whose state and times are therefore the job's.
void add_component(Observation& job, const Observation& part) {
  add_up(job.held.total_cores, part.held.total_cores);
  add_up(job.held.total_mem, part.held.total_mem);
  job.settled = job.settled && part.settled;
  // The components start together, so their latest runs belong together.
  auto run = job.runs.rbegin();
  for (auto other = part.runs.rbegin(); run != job.runs.rend() && other != part.runs.rend(); ++run, ++other)
    add_run(*run, *other);
}

}  // namespace

bool ComponentGatherer::take(Observation& job) {
  const auto [number, offset] = split_once(job.job_id, '+');
  if (offset.empty()) return false;
  std::vector<Observation>& components = by_job_[std::string(number)];
  const auto place = offset == "0" ? components.begin() : components.end();
  components.insert(place, std::move(job));
  return true;
}

std::vector<Observation> ComponentGatherer::finish(std::span<const JobRef> known) && {
  std::vector<Observation> jobs;
  for (auto& [number, components] : by_job_) {
    Observation& first = components.front();
    const bool is_known = std::ranges::find(known, number, &JobRef::job_id) != known.end();
    if (!first.job_id.ends_with("+0") || (first.token.empty() && !is_known)) {
      std::ranges::move(components, std::back_inserter(jobs));
      continue;
    }
    for (const Observation& part : std::span(components).subspan(1)) add_component(first, part);
    first.job_id = first.base_id = number;
    first.held = {
        .time = first.held.time, .total_cores = first.held.total_cores, .total_mem = first.held.total_mem};
    jobs.push_back(std::move(first));
  }
  return jobs;
}

}  // namespace rq::slurm
