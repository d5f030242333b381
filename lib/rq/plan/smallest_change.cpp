#include "rq/plan/smallest_change.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/base/bisect.hpp"
#include "rq/plan/fit.hpp"
#include "rq/plan/limits.hpp"
#include "rq/plan/policies.hpp"
#include "rq/plan/shape.hpp"

namespace rq {
namespace {

// The largest amount, in whole units, that is still within `most` once the margin is added.
template <typename T>
T before_margin(T most, T unit, const Margin& margin) {
  const auto is_within = [&](Count units) { return with_margin(T{unit.count() * units}, margin) <= most; };
  return T{unit.count() * largest_passing(0, most.count() / unit.count(), is_within)};
}

// A request brought inside a queue's bounds, and how far it had to move.
struct Adjustment {
  Strings flags;
  double distance = 0;

  template <typename T>
  void bound(const char* flag, T& value, std::optional<T> least, std::optional<T> most) {
    T bounded = std::max(value, least.value_or(value));
    bounded = std::min(bounded, most.value_or(bounded));
    if (bounded == value) return;
    const auto size = [](T amount) {
      if constexpr (std::is_integral_v<T>) {
        return static_cast<double>(amount) + 0.1;
      } else {
        return static_cast<double>(amount.count()) + 0.1;
      }
    };
    distance += 1 + std::abs(std::log(size(bounded) / size(value)));
    flags.push_back(fmt::format("{} {}", flag, amount_text(bounded)));
    value = bounded;
  }
};

std::optional<Adjustment> adjust_to(ResolvedRequest resolved, const Queue& queue, const Profile& profile) {
  const Margin& margin = profile.margin;
  Adjustment change;
  Grant& asked = resolved.requested;
  const Queue allowed = PoliciesInForce(profile, resolved, queue).narrowed_queue(asked.nodes);
  if (!asked.layout.has_tasks()) {
    change.bound("--cores", asked.cores, allowed.cores.min, allowed.cores.max);
    change.bound("--nodes", asked.nodes, allowed.nodes.min, allowed.nodes.max);
  }
  change.bound(asked.nodes > 1 ? "--gpus-per-node" : "--gpus", asked.gpus, allowed.gpus.min,
               allowed.gpus.max);
  if (asked.mem && !asked.layout.free_nodes) {
    const auto most = node_memory(allowed);
    asked.mem_per_core.reset();
    change.bound("--mem", *asked.mem, allowed.mem.min,
                 most ? std::optional{before_margin(*most, MiB, margin)} : std::nullopt);
  }
  if (asked.time) {
    const auto most = allowed.time.max;
    change.bound(
        "--time", *asked.time, allowed.time.min,
        most ? std::optional{before_margin(*most, Seconds{*most > 5min ? 60 : 1}, margin)} : std::nullopt);
  }
  if (asked.disk) {
    auto most = allowed.disk.max;
    if (most && margin.pads_disk()) most = before_margin(*most, MiB, {.mem = margin.disk});
    change.bound("--disk", *asked.disk, allowed.disk.min, most);
  }
  if (change.flags.empty() || asked.cores < 1 || asked.nodes < 1 || asked.mem == Bytes{} ||
      asked.disk == Bytes{} || asked.time == 0s)
    return std::nullopt;
  resolved.padded = with_margin(asked, margin);
  const Grant grant = shape(resolved, queue);
  if (fit_of(profile, resolved, grant, footprint_of(resolved, grant, queue), queue) != Fit::yes)
    return std::nullopt;
  return change;
}

}  // namespace

std::optional<RequestChange> smallest_change(const Profile& profile, const ResolvedRequest& resolved) {
  std::optional<RequestChange> best;
  double distance = 0;
  for (const Queue& queue : profile.queues) {
    const auto change = is_eligible(resolved, queue) ? adjust_to(resolved, queue, profile) : std::nullopt;
    if (!change || (best && distance <= change->distance)) continue;
    best = {join(change->flags, " "), queue.name};
    distance = change->distance;
  }
  return best;
}

}  // namespace rq
