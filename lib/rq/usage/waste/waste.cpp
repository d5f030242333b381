#include "rq/usage/waste/waste.hpp"

#include <algorithm>

namespace rq {
namespace {

void add_if_known(std::optional<double>& sum, std::optional<double> amount) {
  if (amount) sum = sum.value_or(0) + *amount;
}

double in_gigabytes(Bytes bytes) {
  return static_cast<double>(bytes.count()) / static_cast<double>(GiB.count());
}

// A pilot works until its time is up.
bool came_to_nothing(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  if (attempt.is_continued || (attempt.is_pilot && run.state == State::timeout)) return false;
  return run.interrupted || run.state == State::failed || run.state == State::timeout ||
         run.state == State::out_of_memory;
}

}  // namespace

std::optional<Count> cores_for_memory(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  if (!run.cores || !attempt.requested_cores) return std::nullopt;
  if (attempt.whole_nodes || *run.cores <= *attempt.requested_cores) return 0;
  std::optional<Count> raised_to = attempt.planned_cores;
  if (const auto per_core = attempt.mem_per_core(); run.mem && per_core > Bytes{}) {
    const Count nodes = std::max<Count>(run.nodes.value_or(1), 1);
    raised_to = capped_product(ceil_div(run.mem->in(*per_core), nodes), nodes);
  }
  if (!raised_to) return std::nullopt;
  return std::max<Count>(std::min(*raised_to, *run.cores) - *attempt.requested_cores, 0);
}

ChargeParts charge_parts(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  const double whole = attempt.hourly_charge;
  const ChargeRates rates = attempt.queue != nullptr ? attempt.queue->charge : ChargeRates{};
  ChargeParts parts{rates.core * static_cast<double>(run.cores.value_or(0)),
                    rates.mem_gb * in_gigabytes(run.mem.value_or(Bytes{})),
                    rates.gpu * static_cast<double>(run.gpus.value_or(0))};
  // The scheduler's own billing does not say how it is made up. What cores do not explain is for the GPUs.
  if (rates == ChargeRates{} && run.gpus > 0) parts.gpus = std::max(whole - parts.cores, 0.0);
  const double sum = parts.cores + parts.mem + parts.gpus;
  if (sum <= 0) return {.cores = whole};
  return {whole * parts.cores / sum, whole * parts.mem / sum, whole * parts.gpus / sum};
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
  if (run.cores) ++attempts_with_cores;
  core_hours += cores * hours;
  cpu += its_cpu;
  MeasuredUse its_mem;
  if (run.mem > Bytes{} && run.peak_mem > Bytes{})
    its_mem.add(in_gigabytes(*run.mem) * hours, in_gigabytes(*run.peak_mem) * hours);
  mem += its_mem;
  MeasuredUse its_gpu;
  if (run.gpu_time && run.gpus > 0)
    its_gpu.add(static_cast<double>(*run.gpus) * hours, static_cast<double>(run.gpu_time->count()) / 3.6e6);
  gpu += its_gpu;
  peak_gpu_mem = std::max(peak_gpu_mem, run.peak_gpu_mem);
  if (attempt.time_limit && *attempt.time_limit > 0s) {
    const double weight = std::max(cores, 1.0);
    time.add(weight * to_hours(*attempt.time_limit), weight * hours);
  }
  const bool is_lost = came_to_nothing(attempt) && run.cores;
  if (is_lost) failed_core_hours += cores * hours;
  add_if_known(wasted_core_hours, is_lost ? cores * hours : its_cpu.unused());
  const ChargeParts parts = charge_parts(attempt);
  const auto idle_charge = [&](const MeasuredUse& use, double hourly) {
    return hourly * hours * (1 - use.efficiency().value_or(1));
  };
  if (is_lost) {
    add_if_known(wasted_charge, attempt.hourly_charge * hours);
  } else if (its_cpu.unused() || its_gpu.unused() || (its_mem.unused() && parts.mem > 0)) {
    add_if_known(wasted_charge, idle_charge(its_cpu, parts.cores) + idle_charge(its_gpu, parts.gpus) +
                                    idle_charge(its_mem, parts.mem));
  }
  if (parts.gpus == 0) unpriced_gpus += cores_worth_a_gpu * its_gpu.unused().value_or(0);
  if (const auto extra = cores_for_memory(attempt)) {
    add_if_known(memory_core_hours, static_cast<double>(*extra) * hours);
  }
}

Waste& Waste::operator+=(const Waste& other) {
  attempts += other.attempts;
  attempts_with_cores += other.attempts_with_cores;
  core_hours += other.core_hours;
  cpu += other.cpu;
  mem += other.mem;
  time += other.time;
  gpu += other.gpu;
  peak_gpu_mem = std::max(peak_gpu_mem, other.peak_gpu_mem);
  add_if_known(wasted_charge, other.wasted_charge);
  unpriced_gpus += other.unpriced_gpus;
  failed_core_hours += other.failed_core_hours;
  add_if_known(wasted_core_hours, other.wasted_core_hours);
  add_if_known(memory_core_hours, other.memory_core_hours);
  return *this;
}

}  // namespace rq
