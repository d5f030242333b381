#include "rq/plan/start/start_advice.hpp"

#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "rq/base/bisect.hpp"
#include "rq/base/error.hpp"
#include "rq/plan/start/start.hpp"

namespace rq {
namespace {

/// Left before a reservation, for the user to submit and the job to start.
constexpr Seconds time_to_act = 2min;

// One way to shrink a request, in whole steps.
struct Shrinking {
  /// The request as it is, in steps, rounded up.
  Count steps = 0;
  /// Sets the size to so many steps, and returns the flags that ask for it.
  std::function<std::string(Size&, Count)> apply;
  /// The way that keeps the largest share of the request wins. Below 1, its share counts for less.
  double weight = 1;
};

std::vector<Shrinking> ways_to_shrink(const Placement& placed, const Grant& asked) {
  std::vector<Shrinking> ways;
  const Seconds time = asked.time.value_or(placed.footprint.time.value_or(30 * one_day));
  for (const Seconds step : {Seconds{30min}, Seconds{5min}}) {
    // Small steps are only for a small gap.
    const Count steps = ceil_div(time.count(), step.count());
    ways.push_back(
        {step < 30min ? std::min<Count>(steps, 24) : steps,
         [step](Size& size, Count count) { return "--time " + format_duration(*(size.time = step * count)); },
         step < 30min ? std::min(1.0, to_hours(2h) / to_hours(time)) : 1});
  }
  const bool is_plain = !asked.layout.has_tasks();
  const auto set_cores = [](Size& size, Count count) {
    return fmt::format("--cores {}", *(size.cores = count));
  };
  if (is_plain) {
    ways.push_back({asked.cores, set_cores});
    ways.push_back({asked.nodes, [](Size& size, Count count) {
                      return fmt::format("--nodes {}", *(size.nodes = count));
                    }});
    ways.push_back({asked.gpus, [nodes = asked.nodes](Size& size, Count count) {
                      return fmt::format("--gpus{} {}", nodes > 1 ? "-per-node" : "", *(size.gpus = count));
                    }});
  } else if (asked.layout.free_nodes && asked.layout.tasks) {
    ways.push_back({*asked.layout.tasks, [](Size& size, Count count) {
                      return fmt::format("--tasks {}", *(size.tasks = count));
                    }});
  }
  if (!asked.mem || asked.layout.free_nodes) return ways;
  const Bytes step = *asked.mem > GiB * 4 ? GiB : MiB * 100;
  const auto set_mem = [step](Size& size, Count count) {
    return "--mem " + readable_bytes(*(size.mem = step * count));
  };
  ways.push_back({asked.mem->in(step), set_mem});
  if (!is_plain) return ways;
  ways.push_back({asked.cores,
                  [=, cores = asked.cores, steps = asked.mem->in(step)](Size& size, Count count) {
                    return set_cores(size, count) + " " +
                           set_mem(size, std::max<Count>(steps * count / cores, 1));
                  },
                  0.5});
  return ways;
}

struct SmallerJob {
  std::string flags;
  const Queue* queue = nullptr;
  std::optional<Seconds> time;
};

}  // namespace

std::string advice_to_start(const Placement& placed, const Profile& profile, const ResolvedRequest& resolved,
                            const LimitBook& book, Advisor* advisor) {
  if (!placed.need || !book.cluster) return "";
  const Vacancies& vacancies = book.cluster->vacancies;
  const auto try_steps = [&](const Shrinking& way, Count steps) -> std::optional<SmallerJob> {
    Size smaller;
    SmallerJob change{way.apply(smaller, steps)};
    Request request = *resolved.request;
    overlay(request.flags, smaller);
    try {
      const Placement placement = place(profile, resolve(profile, request, advisor), book);
      if (placement.status != Placed::yes || !placement.need) return std::nullopt;
      NodeNeed need = *placement.need;
      if (need.time) *need.time += time_to_act;
      change.queue = placement.queue;
      change.time = need.time;
      return vacancies.fits(need, 1) == 1 ? std::optional{change} : std::nullopt;
    } catch (const InputError&) {
      return std::nullopt;
    }
  };
  std::optional<SmallerJob> best;
  double best_share = 0;
  for (const Shrinking& way : ways_to_shrink(placed, resolved.requested)) {
    std::optional<SmallerJob> largest;
    const Count steps = largest_passing(0, way.steps - 1, [&](Count tried) {
      auto change = try_steps(way, tried);
      if (!change) return false;
      largest = std::move(change);
      return true;
    });
    if (!largest) continue;
    const double share = way.weight * static_cast<double>(steps) / static_cast<double>(way.steps);
    if (share <= best_share) continue;
    best = std::move(largest);
    best_share = share;
  }
  if (!best) return "";
  const auto next = vacancies.next_reservation(*placed.need);
  const auto runs_into_it = [&](std::optional<Seconds> time) {
    return !time || vacancies.now() + *time > next->since;
  };
  const std::string when =
      next && runs_into_it(placed.need->time) && !runs_into_it(best->time)
          ? fmt::format("before the {} at {}", next->is_maintenance ? "maintenance" : "reservation",
                        format_instant(next->since))
          : "now";
  return fmt::format("with {} it would start {}{}", best->flags, when,
                     best->queue != placed.queue ? ", in queue " + best->queue->name : "");
}

}  // namespace rq
