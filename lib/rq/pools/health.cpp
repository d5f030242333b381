#include "rq/pools/health.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

/// Schedulers sample usage about twice a minute, so a shorter window gives noise.
constexpr Seconds least_load_window = 1min;
/// They also count CPU time in whole seconds.
constexpr double cpu_tick_seconds = 1;

enum class PilotOmen { none, healthy, died_young };

PilotOmen omen_of(const PilotFate& fate, const Pool& pool, std::optional<Count> demand) {
  if (fate.interrupted) return PilotOmen::none;
  if (fate.state == State::running || fate.state == State::timeout) return PilotOmen::healthy;
  if (fate.state == State::completed) {
    // A worker that cannot join often exits with 0. One that did its work has made the demand fall.
    const bool early = fate.lifetime < std::min(pool.min_lifetime, pool.idle_timeout.value_or(max_duration));
    const bool in_vain = demand >= fate.demand_when_sent && (demand > 0 || pool.min_allocations > 0);
    return early && in_vain && !fate.cancel_requested ? PilotOmen::died_young : PilotOmen::healthy;
  }
  if (fate.cancel_requested || (fate.state != State::failed && fate.state != State::out_of_memory))
    return PilotOmen::none;
  return fate.lifetime < pool.min_lifetime ? PilotOmen::died_young : PilotOmen::healthy;
}

std::string describe_death(const PilotFate& fate) {
  std::string text = fmt::format("pilot {} ended after {}: {}", fate.id, format_duration(fate.lifetime),
                                 name_of(fate.state));
  if (fate.state == State::completed) return text + ", although it is still needed";
  return fate.exit_code ? fmt::format("{}, exit status {}", text, *fate.exit_code) : text;
}

void back_off(PoolHealth& health, const Pool& pool, std::string cause, const PoolMoment& moment) {
  constexpr Count most_doublings = 20;
  const Seconds doubled = pool.backoff * (Count{1} << std::min(health.failures() - 1, most_doublings));
  health.paused = health.paused || health.failures() >= pool.max_failures;
  health.resumes = moment.now + (health.paused ? pool.pause : std::min(doubled, pool.pause));
  health.last_failure = std::move(cause);
  health.counted_from = moment.next_id;
}

double cpu_seconds_between(const CpuReading& from, const CpuReading& to) {
  return std::chrono::duration<double>(to.cpu - from.cpu).count();
}

// Where a spell without load begins, now that `reading` follows `last`: at `since` still, or afresh.
CpuReading spell_start(const std::optional<CpuReading>& since, const std::optional<CpuReading>& last,
                       const CpuReading& reading, const Pilot& pilot, const Pool& pool) {
  const auto was_busy_since = [&](const CpuReading& from, Seconds least_span, double slack) {
    const double span = static_cast<double>(std::max(reading.time - from.time, least_span).count());
    return cpu_seconds_between(from, reading) >
           std::max(pool.idle_load * static_cast<double>(pilot.grant().nodes) * span, slack);
  };
  // The last stretch counts alone too, or work that has just begun would be lost in the average.
  const bool goes_on = since && last &&
                       !was_busy_since(*since, pool.idle_timeout.value_or(least_load_window), 0) &&
                       !was_busy_since(*last, 0s, cpu_tick_seconds);
  return goes_on ? *since : reading;
}

}  // namespace

void judge_pilots(PoolHealth& health, const Pool& pool, std::span<const PilotFate> fates,
                  const PoolMoment& moment) {
  const PilotFate* death = nullptr;
  for (const PilotFate& fate : fates) {
    const PilotOmen omen = omen_of(fate, pool, moment.demand);
    if (omen == PilotOmen::died_young && fate.id >= health.counted_from) death = &fate;
    if (omen != PilotOmen::healthy) continue;
    // A pilot that was accepted long ago says nothing about today's refusals.
    if (health.refusals == 0) health = {.counted_from = health.counted_from};
    health.deaths = 0;
    return;
  }
  if (death == nullptr) return;
  ++health.deaths;
  back_off(health, pool, describe_death(*death), moment);
}

void note_refusal(PoolHealth& health, const Pool& pool, const std::string& message,
                  const PoolMoment& moment) {
  ++health.refusals;
  back_off(health, pool, "the scheduler refused a pilot: " + one_line(message), moment);
}

void note_acceptance(PoolHealth& health) {
  health.refusals = 0;
  if (health.deaths == 0) health = {.counted_from = health.counted_from};
}

std::string describe_hold(const PoolHealth& health) {
  return fmt::format("{} until {} after {}; {}", health.paused ? "paused" : "backing off",
                     format_instant(health.resumes.value_or(distant_past)),
                     counted(health.failures(), "failure"), health.last_failure);
}

void add_load_reading(PilotLoad& load, const Pilot& pilot, CpuReading reading, const Pool& pool,
                      bool for_backstop) {
  // The time of a step that has ended may drop out of the sum.
  const bool went_back = load.last && (reading.cpu < load.last->cpu || reading.time < load.last->time);
  if (went_back) load = {.asked = load.asked, .mem = load.mem, .window = reading};
  const CpuReading start{std::min(pilot.job.started.value_or(reading.time), reading.time), 0ms};
  const CpuReading from = load.window.value_or(start);
  const Seconds span = reading.time - from.time;
  if (span >= least_load_window || (!load.window && span > 0s))
    load.busy_cores = cpu_seconds_between(from, reading) / static_cast<double>(span.count());
  if (span >= least_load_window) load.window = reading;
  if (for_backstop) load.quiet = spell_start(load.quiet, load.last, reading, pilot, pool);
  const CpuReading previous = went_back ? reading : load.last.value_or(start);
  load.idle = spell_start(load.idle.value_or(previous), previous, reading, pilot, pool);
  load.last = reading;
}

bool has_idled_out(const Pilot& pilot, const Pool& pool) {
  const PilotLoad& load = pilot.load;
  return pool.idle_timeout && load.quiet && load.last && load.last->time == load.asked &&
         load.last->time - load.quiet->time >= *pool.idle_timeout;
}

}  // namespace rq
