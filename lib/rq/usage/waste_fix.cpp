// From what was wasted to the words that say what to change.
#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/strings.hpp"
#include "rq/sizing/learner.hpp"
#include "rq/usage/waste.hpp"

namespace rq {
namespace {

// Above these efficiencies a request is close enough. Spare time is not charged, so it is judged leniently.
constexpr double good_efficiency = 0.7;
constexpr double good_time_efficiency = 0.4;
constexpr Bytes least_mem_worth_saving = MiB * 200;
constexpr Seconds shortest_limit_to_suggest = 10min;
constexpr double busy_share_of_a_core = 0.85;

Bytes round_size(Bytes size) { return size.rounded_up_to(size > MiB * 4000 ? GiB : MiB * 100); }

Bytes size_for_peak(Bytes peak) { return round_size(peak + Bytes{peak.count() / 10}); }

Seconds round_limit(Seconds limit) {
  const Seconds step = limit > 3h ? Seconds{1h} : Seconds{10min};
  return std::max(step * ceil_div(limit.count(), step.count()), shortest_limit_to_suggest);
}

Bytes share_of_a_node(std::optional<Bytes> total, const Run& run) {
  const Bytes bounded = std::clamp(total.value_or(Bytes{}), Bytes{}, max_bytes);
  return Bytes{ceil_div(bounded.count(), std::max<Count>(run.nodes.value_or(1), 1))};
}

bool is_poor(const MeasuredUse& use, double good) { return use.efficiency().value_or(1) < good; }

}  // namespace

void WasteDiagnosis::add(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  ++attempts_;
  if (run.interrupted) {
    ++interrupted_;
  } else if (run.state == State::out_of_memory) {
    ++mem_.kills;
    mem_.killed_at = std::max(mem_.killed_at, share_of_a_node(run.mem ? run.mem : run.peak_mem, run));
  } else if (run.state == State::timeout) {
    ++time_.kills;
    time_.killed_at = std::max(time_.killed_at, attempt.time_limit.value_or(run.elapsed));
  } else if (run.state == State::failed) {
    exit_code_ = ++failed_ == 1 || exit_code_ == run.exit_code ? run.exit_code : std::nullopt;
  } else if (run.state == State::cancelled) {
    ++cancelled_;
  } else if (run.state == State::completed) {
    add_completed(attempt);
  }
}

void WasteDiagnosis::add_completed(const EndedAttempt& attempt) {
  const Run& run = attempt.run;
  completed_.add(attempt);
  mem_.granted = std::max(mem_.granted, share_of_a_node(run.mem, run));
  mem_.needed = std::max(mem_.needed, share_of_a_node(run.peak_mem, run));
  time_.granted = std::max(time_.granted, attempt.time_limit.value_or(0s));
  time_.needed = std::max(time_.needed, std::min(run.elapsed, max_duration));
  cores_ = std::max(cores_, run.cores.value_or(0));
  memory_cores_ = std::max(memory_cores_, cores_for_memory(attempt).value_or(0));
  if (run.cpu && run.elapsed > 0s) {
    const double busy = static_cast<double>(run.cpu->count()) / 3.6e6 / to_hours(run.elapsed);
    busy_cores_ = std::max(busy_cores_, std::min(busy, static_cast<double>(run.cores.value_or(0))));
  }
  parallel_ = parallel_ || attempt.tasks > 1 || run.nodes > 1;
  whole_nodes_ = whole_nodes_ || attempt.whole_nodes;
  if (attempt.mem_per_core) mem_per_core_ = attempt.mem_per_core;
}

std::string WasteDiagnosis::how_many(Count count) const {
  return attempts_ == 1 ? "" : fmt::format("{} of {} runs ", count, attempts_);
}

std::string WasteDiagnosis::failure_fix() const {
  Strings parts;
  if (failed_ > 0) {
    parts.push_back(fmt::format("{}failed{}: read the output, and try a short run first", how_many(failed_),
                                exit_code_ > 0 ? fmt::format(" with exit {}", exit_code_.value_or(0)) : ""));
  }
  if (interrupted_ > 0) parts.push_back(how_many(interrupted_) + "got interrupted: save checkpoints");
  if (cancelled_ > 0 && completed_.attempts == 0) {
    parts.push_back(how_many(cancelled_) + "got cancelled: try a short run first");
  }
  return join(parts, "; ");
}

std::string WasteDiagnosis::cores_fix() const {
  if (!is_poor(completed_.cpu, good_efficiency)) return "";
  if (memory_cores_ > 0) {
    const bool less_will_do = mem_per_core_ && mem_.needed > Bytes{} &&
                              size_for_peak(mem_.needed).in(*mem_per_core_) < cores_ && !mem_fix().empty() &&
                              mem_.kills == 0;
    return fmt::format("paid for {} only to get memory: {}", counted(memory_cores_, "core"),
                       less_will_do ? "ask for less" : "use a queue with more memory per core");
  }
  const double percent = completed_.cpu.efficiency().value_or(0) * 100;
  const Count enough = std::max<Count>(round_up(std::round(busy_cores_ / busy_share_of_a_core)), 1);
  if (cores_ == 1) return fmt::format("computed {:.0f}% of the time: look for slow I/O or waiting", percent);
  if (enough >= cores_) {
    return fmt::format("kept {:.0f}% of the cores busy, unevenly: give the light jobs their own class",
                       percent);
  }
  const std::string finding = fmt::format("kept {}{:.1f} of {} cores busy",
                                          completed_.attempts > 1 ? "up to " : "", busy_cores_, cores_);
  if (whole_nodes_) return fmt::format("{}: share a node, with --cores {}", finding, enough);
  if (parallel_)
    return fmt::format("{}: fewer tasks or threads, {} in all", finding, counted(enough, "core"));
  return fmt::format("{}: --cores {}", finding, enough);
}

std::string WasteDiagnosis::mem_fix() const {
  if (mem_.kills > 0) {
    const std::string finding = how_many(mem_.kills) + "ran out of memory";
    if (mem_.killed_at == Bytes{}) return finding + ": set --mem, and add --retry 2";
    return fmt::format("{} at {}: --mem {} or --retry 2", finding, approximate_bytes(mem_.killed_at),
                       format_bytes(round_size(size_after_kill(mem_.killed_at, mem_.needed))));
  }
  if (!is_poor(completed_.mem, good_efficiency)) return "";
  const Bytes enough = size_for_peak(mem_.needed);
  if (enough + least_mem_worth_saving <= mem_.granted) {
    return fmt::format("peaked at {} of {}: --mem {}", approximate_bytes(mem_.needed),
                       approximate_bytes(mem_.granted), format_bytes(enough));
  }
  if (completed_.attempts == 1 || mem_.granted < GiB) return "";
  return fmt::format("peaks vary, up to {}: --mem auto", approximate_bytes(mem_.needed));
}

std::string WasteDiagnosis::time_fix() const {
  if (time_.kills > 0) {
    return fmt::format("{}timed out at {}: --time {} or --retry 2", how_many(time_.kills),
                       approximate_duration(time_.killed_at),
                       format_duration(round_limit(size_after_kill(time_.killed_at, time_.needed))));
  }
  if (!is_poor(completed_.time, good_time_efficiency)) return "";
  const Seconds enough = round_limit(time_.needed + time_.needed / 2);
  if (enough < time_.granted) {
    return fmt::format("took {}{} of {}: --time {}", completed_.attempts > 1 ? "up to " : "",
                       approximate_duration(time_.needed), approximate_duration(time_.granted),
                       format_duration(enough));
  }
  if (completed_.attempts == 1 || time_.granted <= shortest_limit_to_suggest) return "";
  return fmt::format("run times vary, up to {}: --time auto", approximate_duration(time_.needed));
}

std::string WasteDiagnosis::fix() const {
  if (attempts_ == 0) return "no run has ended";
  Strings parts{failure_fix(), cores_fix(), mem_fix(), time_fix()};
  std::erase(parts, "");
  if (!parts.empty()) return join(parts, "; ");
  return completed_.cpu.efficiency() || completed_.mem.efficiency() ? "nothing to change"
                                                                    : "CPU and memory use were not measured";
}

}  // namespace rq
