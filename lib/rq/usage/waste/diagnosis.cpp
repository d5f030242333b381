#include "rq/usage/waste/diagnosis.hpp"

#include <algorithm>
#include <tuple>

namespace rq {
namespace {

// Memory that is not charged for still keeps other jobs off a node, about as a core would for so many GB.
constexpr double gigabytes_worth_a_core = 4;

double busy_units(std::optional<Milliseconds> used, Seconds elapsed, std::optional<Count> held) {
  if (!used || elapsed <= 0s) return 0;
  return std::min(std::chrono::duration<double>(*used) / elapsed, static_cast<double>(held.value_or(0)));
}

}  // namespace

void WasteDiagnosis::add(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  const auto rank = [](const EndedAttempt& one) {
    return std::tuple{!one.is_pack, one.is_first, one.run.started};
  };
  if (attempts++ == 0 || rank(attempt) >= rank(latest)) latest = attempt;
  may_retry = may_retry || attempt.may_retry;
  const auto lose = [&](Losses& losses) {
    ++losses.runs;
    losses.charge += attempt.hourly_charge * to_hours(run.elapsed);
  };
  // That is how a pilot ends when all is well.
  const bool is_pilots_end =
      attempt.is_pilot && (run.state == State::cancelled || run.state == State::timeout);
  if (is_pilots_end || attempt.is_continued || (run.state == State::completed && !run.interrupted)) {
    add_completed(attempt);
  } else if (run.interrupted) {
    lose(interrupted);
  } else if (run.state == State::out_of_memory) {
    lose(mem.kills);
    mem.killed_at =
        std::max(mem.killed_at, (run.mem ? attempt.node_limit() : attempt.node_peak()).value_or(Bytes{}));
  } else if (run.state == State::timeout) {
    lose(time.kills);
    time.killed_at = std::max(time.killed_at, attempt.time_limit.value_or(run.elapsed));
  } else if (run.state == State::failed) {
    lose(failed);
    exit_code = failed.runs == 1 || exit_code == run.exit_code ? run.exit_code : std::nullopt;
  } else if (run.state == State::cancelled) {
    lose(cancelled);
  }
}

void WasteDiagnosis::add_completed(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  Waste own;
  own.add(attempt);
  completed += own;
  const Bytes peak = std::min(attempt.node_peak().value_or(Bytes{}), max_bytes);
  mem.needed = std::max(mem.needed, peak);
  if (const auto limit = attempt.node_limit(); limit && peaked_at_limit(peak, *limit)) ++at_mem_limit;
  time.needed = std::max(time.needed, std::min(run.elapsed, max_duration));
  memory_cores = std::max(memory_cores, cores_for_memory(attempt).value_or(0));
  busy_cores = std::max(busy_cores, busy_units(run.cpu, run.elapsed, run.cores));
  busy_gpus = std::max(busy_gpus, busy_units(run.gpu_time, run.elapsed, run.gpus));

  const ChargeParts parts = charge_parts(attempt);
  const double hours = to_hours(run.elapsed);
  const auto idle_share = [](const MeasuredUse& use) { return 1 - use.efficiency().value_or(1); };
  const double per_core = parts.cores / static_cast<double>(std::max<Count>(run.cores.value_or(1), 1));
  idle.cores += parts.cores * hours * idle_share(own.cpu);
  idle.gpus += parts.gpus * hours * idle_share(own.gpu) + own.unpriced_gpus;
  idle.mem += parts.mem > 0 ? parts.mem * hours * idle_share(own.mem)
                            : per_core * own.mem.unused().value_or(0) / gigabytes_worth_a_core;
}

}  // namespace rq
