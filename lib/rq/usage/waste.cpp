#include "rq/usage/waste.hpp"

#include <algorithm>

namespace rq {
namespace {

void add_if_known(std::optional<double>& sum, std::optional<double> amount) {
  if (amount) sum = sum.value_or(0) + *amount;
}

double in_gigabytes(Bytes bytes) {
  return static_cast<double>(bytes.count()) / static_cast<double>(GiB.count());
}

bool came_to_nothing(const Run& run) {
  return run.interrupted || run.state == State::failed || run.state == State::timeout ||
         run.state == State::out_of_memory;
}

}  // namespace

std::optional<Count> cores_for_memory(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  if (!run.cores || !attempt.requested_cores) return std::nullopt;
  if (attempt.whole_nodes || *run.cores <= *attempt.requested_cores) return 0;
  std::optional<Count> raised_to = attempt.planned_cores;
  if (run.mem && attempt.mem_per_core > Bytes{}) {
    const Count nodes = std::max<Count>(run.nodes.value_or(1), 1);
    raised_to = capped_product(ceil_div(run.mem->in(*attempt.mem_per_core), nodes), nodes);
  }
  if (!raised_to) return std::nullopt;
  return std::max<Count>(std::min(*raised_to, *run.cores) - *attempt.requested_cores, 0);
}

void MeasuredUse::add(double held, double used) {
  add_if_known(held_, held);
  used_ += std::min(std::max(used, 0.0), held);
}

MeasuredUse& MeasuredUse::operator+=(const MeasuredUse& other) {
  add_if_known(held_, other.held_);
  used_ += other.used_;
  return *this;
}

std::optional<double> MeasuredUse::efficiency() const {
  return held_ && *held_ > 0 ? std::optional{used_ / *held_} : std::nullopt;
}

std::optional<double> MeasuredUse::unused() const {
  return held_ ? std::optional{*held_ - used_} : std::nullopt;
}

void Waste::add(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  const double hours = to_hours(run.elapsed);
  const auto cores = static_cast<double>(run.cores.value_or(0));
  MeasuredUse its_cpu;
  if (run.cpu && cores > 0) its_cpu.add(cores * hours, static_cast<double>(run.cpu->count()) / 3.6e6);
  ++attempts;
  core_hours += cores * hours;
  cpu += its_cpu;
  if (run.mem && run.peak_mem && *run.mem > Bytes{} && *run.peak_mem > Bytes{}) {
    mem.add(in_gigabytes(*run.mem) * hours, in_gigabytes(*run.peak_mem) * hours);
  }
  if (attempt.time_limit && *attempt.time_limit > 0s) {
    const double weight = std::max(cores, 1.0);
    time.add(weight * to_hours(*attempt.time_limit), weight * hours);
  }
  if (came_to_nothing(run)) failed_core_hours += cores * hours;
  add_if_known(wasted_core_hours, came_to_nothing(run) ? cores * hours : its_cpu.unused());
  if (const auto extra = cores_for_memory(attempt)) {
    add_if_known(memory_core_hours, static_cast<double>(*extra) * hours);
  }
}

Waste& Waste::operator+=(const Waste& other) {
  attempts += other.attempts;
  core_hours += other.core_hours;
  cpu += other.cpu;
  mem += other.mem;
  time += other.time;
  failed_core_hours += other.failed_core_hours;
  add_if_known(wasted_core_hours, other.wasted_core_hours);
  add_if_known(memory_core_hours, other.memory_core_hours);
  return *this;
}

}  // namespace rq
