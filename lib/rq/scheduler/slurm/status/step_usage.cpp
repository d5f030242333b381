#include "rq/scheduler/slurm/status/step_usage.hpp"

#include <algorithm>

namespace rq::slurm {
namespace {

enum class Spread { even, worst };

// Accounting does not say how many tasks each node had, and Slurm may put all but one a node on the first.
Bytes peak_on_a_node(const Step& step, Count job_nodes, Spread spread) {
  const Bytes total = step.peak.value_or(Bytes{});
  if (step.is_script || !step.tasks || step.task_peak == Bytes{}) return total;
  const Count nodes = std::clamp<Count>(step.nodes.value_or(job_nodes), 1, std::max<Count>(*step.tasks, 1));
  const Count tasks = spread == Spread::even ? ceil_div(*step.tasks, nodes) : *step.tasks - nodes + 1;
  return std::min(total, step.task_peak * std::max<Count>(tasks, 1));
}

}  // namespace

void StepUsage::add(const Step& step) {
  cpu_ = std::min<Milliseconds>(cpu_ + step.cpu, max_duration * 100);
  peak_unknown_ |= !step.peak;
  if (step.peak > Bytes{} || step.gpu_percent || step.gpu_peak) steps_.push_back(step);
}

// Steps that ran side by side add up; those that ran in turn do not.
template <typename PeakOf>
Bytes StepUsage::peak_over_time(PeakOf peak_of) const {
  Bytes peak;
  std::vector<std::pair<Instant, std::int64_t>> changes;
  const bool several = std::ranges::count(steps_, false, &Step::is_script) > 1;
  for (const Step& step : steps_) {
    const Bytes own = peak_of(step);
    peak = std::max(peak, own);
    if (!several || step.is_script || !step.started || step.ended <= step.started) continue;
    const std::int64_t kilobytes = std::min(own, TiB * 4096).in(KiB);
    changes.emplace_back(*step.started, kilobytes);
    changes.emplace_back(*step.ended, -kilobytes);
  }
  std::ranges::sort(changes);
  std::int64_t held = 0;
  for (const auto& [instant, change] : changes) peak = std::max(peak, KiB * (held += change));
  return std::min(peak, max_bytes);
}

std::optional<Milliseconds> StepUsage::gpu_time(const Run& run) const {
  std::optional<Milliseconds> sum;
  const Milliseconds held{capped_product(Milliseconds{run.elapsed}.count(), run.gpus.value_or(0))};
  for (const Step& step : steps_) {
    if (!step.gpu_percent) continue;
    const Milliseconds length = std::min(step.elapsed.value_or(run.elapsed), run.elapsed);
    const Milliseconds busy{capped_product(length.count(), *step.gpu_percent) / 100};
    sum = std::min(sum.value_or(0ms) + std::min(busy, held), held);
  }
  return sum;
}

void StepUsage::apply_to(Run& run) const {
  // The job's own figure is the sum of the steps' TotalCPU, and so lacks what a step shows only elsewhere.
  if (cpu_ > run.cpu.value_or(0ms)) run.cpu = cpu_;
  if (run.gpus > 0) {
    run.gpu_time = gpu_time(run);
    for (const Step& step : steps_) run.peak_gpu_mem = std::max(run.peak_gpu_mem, step.gpu_peak);
  }
  const Bytes peak = peak_over_time([](const Step& step) { return step.peak.value_or(Bytes{}); });
  if (peak == Bytes{} || peak_unknown_) return;
  run.peak_mem = peak;
  if (run.nodes.value_or(1) <= 1) return;
  const auto on_a_node = [&](Spread spread) {
    const Bytes most =
        peak_over_time([&](const Step& step) { return peak_on_a_node(step, *run.nodes, spread); });
    return most < peak ? std::optional{most} : std::nullopt;
  };
  run.node_peak_mem = on_a_node(Spread::worst);
  run.even_node_peak_mem = on_a_node(Spread::even);
}

}  // namespace rq::slurm
