#include "rq/plan/nearest_fit.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>

#include "rq/base/bisect.hpp"
#include "rq/plan/fit.hpp"
#include "rq/plan/planner.hpp"
#include "rq/plan/policies.hpp"
#include "rq/plan/shape.hpp"

namespace rq {
namespace {

// The values worth trying in one queue. Both ends are the same for a size that rq may not change.
template <typename T>
struct Leeway {
  std::optional<T> least;
  std::optional<T> most;
};

template <typename T>
Leeway<T> leeway_of(std::optional<T> wanted, Origin origin, std::optional<T> for_retry,
                    const Bounds<T>& bounds, T unit) {
  if (origin != Origin::learned || !wanted) return {wanted, wanted};
  const T most = std::min(*wanted, bounds.max.value_or(*wanted));
  const T least = std::max({std::min(unit, most), bounds.min.value_or(T{}), for_retry.value_or(T{})});
  return {least, std::max(least, most)};
}

// Sets `value` to the most in the leeway, in whole units, with which `fits()` holds. It holds for the least.
template <typename T, typename Fits>
void raise_while_it_fits(std::optional<T>& value, const Leeway<T>& leeway, T unit, Fits fits) {
  value = leeway.most;
  if (leeway.least == leeway.most || fits()) return;
  const auto after = [&](Count steps) { return *leeway.least + unit * steps; };
  const Count most_steps = (*leeway.most - *leeway.least).count() / unit.count();
  const Count fitting_steps = largest_passing(0, most_steps, [&](Count steps) {
    value = after(steps);
    return fits();
  });
  value = after(fitting_steps);
}

bool fits_when_idle(const Queue& queue, const Profile& profile, const ResolvedRequest& resolved,
                    const LimitBook& idle) {
  return place_in(queue, profile, resolved, idle).status != Placed::no_fit;
}

std::optional<Grant> nearest_in(const Queue& queue, const Profile& profile, ResolvedRequest trial,
                                const LimitBook& idle) {
  if (!is_eligible(trial, queue)) return std::nullopt;
  Grant& size = trial.padded;
  const Queue allowed = PoliciesInForce(profile, trial, queue).narrowed_queue(size.nodes);
  // Memory is sent in whole MiB.
  Bounds<Bytes> mem_bounds{allowed.mem.min, node_memory(allowed)};
  if (mem_bounds.min) mem_bounds.min = mem_bounds.min->rounded_up_to(MiB);
  if (mem_bounds.max) mem_bounds.max = MiB * std::max<Count>(mem_bounds.max->count() / MiB.count(), 1);
  const auto mem = leeway_of(size.mem, trial.origins.mem, trial.request->least_mem, mem_bounds, MiB);
  const auto time =
      leeway_of(size.time, trial.origins.time, trial.request->least_time, allowed.time, Seconds{1min});
  const auto fits = [&] { return fits_when_idle(queue, profile, trial, idle); };
  size.mem = mem.most;
  size.time = time.most;
  if (fits()) return size;

  // Something other than the bounds is in the way, such as a limit, or the cores that pay for memory.
  size.mem = mem.least;
  size.time = time.least;
  if (!fits()) return std::nullopt;
  raise_while_it_fits(size.mem, mem, MiB, fits);
  raise_while_it_fits(size.time, time, Seconds{1min}, fits);
  return size;
}

template <typename T>
double ratio_apart(const std::optional<T>& one, const std::optional<T>& other) {
  if (!one || !other || one == other) return 0;
  return std::abs(std::log(static_cast<double>(one->count()) / static_cast<double>(other->count())));
}

template <typename T>
void take_nearest(ResolvedRequest& resolved, const Grant& nearest, std::optional<T> Grant::* part,
                  const char* name) {
  const std::optional<T> learned = resolved.padded.*part;
  const std::optional<T> taken = nearest.*part;
  if (!learned || !taken || learned == taken) return;
  resolved.notes.push_back(fmt::format("{} {} from the learned {} to {}, the {} that fits", name,
                                       taken < learned ? "lowered" : "raised", amount_text(*learned),
                                       amount_text(*taken), taken < learned ? "most" : "least"));
  resolved.padded.*part = taken;
  resolved.requested.*part = std::min(resolved.requested.*part, taken);
}

}  // namespace

void fit_learned_sizes(const Profile& profile, ResolvedRequest& resolved) {
  if (resolved.origins.mem != Origin::learned && resolved.origins.time != Origin::learned) return;
  const std::span<const Queue> queues =
      resolved.unlisted_queue ? std::span(resolved.unlisted_queue.get(), 1) : std::span(profile.queues);
  const LimitBook idle(profile);
  const auto takes_it = [&](const Queue& queue) { return fits_when_idle(queue, profile, resolved, idle); };
  if (std::ranges::any_of(queues, takes_it)) return;

  const auto distance = [&](const Grant& size) {
    return ratio_apart(size.mem, resolved.padded.mem) + ratio_apart(size.time, resolved.padded.time);
  };
  std::optional<Grant> nearest;
  for (const Queue& queue : queues) {
    std::optional<Grant> size = nearest_in(queue, profile, resolved, idle);
    if (size && (!nearest || distance(*size) < distance(*nearest))) nearest = std::move(size);
  }
  if (!nearest) return;
  take_nearest(resolved, *nearest, &Grant::mem, "memory");
  take_nearest(resolved, *nearest, &Grant::time, "time");
}

}  // namespace rq
