#include "rq/agent/packs/shape.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "rq/jobs/bundle.hpp"

namespace rq {
namespace {

/// For the agent to start, and to end the last tasks itself.
constexpr Seconds pack_overhead = 15s;
/// Whoever packs jobs takes them for short. A guess that is too long would make too many packs.
constexpr Seconds guessed_task_time = 1min;
constexpr Milliseconds shortest_task_time = 100ms;
/// The tasks of a larger pack leave the agent enough between them.
constexpr Bytes small_pack = GiB;

Milliseconds expected_time(const PackLoad& load) {
  return std::max(
      load.usual_time.value_or(std::min(load.task.time.value_or(max_duration), guessed_task_time)),
      shortest_task_time);
}

void set_size(Request& request, const Grant& task, Count slots, Seconds time) {
  request.flags = {.cores = capped_product(task.cores, slots),
                   .mem = task.mem ? std::optional{*task.mem * slots} : std::nullopt,
                   .gpus = task.gpus > 0 ? std::optional{capped_product(task.gpus, slots)} : std::nullopt,
                   .gpu_type = task.gpu_type,
                   .disk = task.disk ? std::optional{*task.disk * slots} : std::nullopt,
                   .time = time};
}

// A queue that clamps would give less than the tasks need.
bool fits_whole(const Profile& profile, const LimitBook& book, const Request& request, bool must_fit_now) {
  ResolvedRequest resolved = resolve(profile, request);
  resolved.scheduler_has_last_word = resolved.unlisted_queue != nullptr;
  const Placement placement = place(profile, resolved, book);
  const Grant& got = placement.grant;
  const Size& asked = request.flags;
  return (must_fit_now ? placement.status == Placed::yes : placement.status != Placed::no_fit) &&
         got.cores >= asked.cores && got.mem >= asked.mem && got.gpus >= asked.gpus && got.time >= asked.time;
}

// Longest first. The shorter ones are for queues with a short time limit, and for small budgets.
std::set<Seconds, std::greater<>> times_to_try(const Profile& profile, Seconds longest, Seconds needed) {
  std::set<Seconds, std::greater<>> times{longest};
  for (const Queue& queue : profile.queues) {
    if (queue.time.max >= needed && queue.time.max < longest) times.insert(*queue.time.max);
  }
  for (Seconds time = longest / 2; time >= needed + 2 * pack_overhead; time /= 2) times.insert(time);
  return times;
}

}  // namespace

std::string why_not_packed(const JobSpec& spec, const ResolvedRequest& resolved, const Traits& traits) {
  const Grant& size = resolved.padded;
  if (!traits.sandbox.empty()) return "packs need a shared file system";
  if (size.nodes > 1 || size.layout.tasks > 1 || size.layout.tasks_per_node > 1 ||
      resolved.has_unlike_parts())
    return "it has several nodes or MPI tasks";
  if (size.exclusive || resolved.all_mem || resolved.all_time)
    return "it asks for all of a node or of a queue's time";
  return spec.throttle ? "its array has a throttle" : "";
}

bool is_option_of_one_task(const Traits& traits, std::string_view option) {
  return std::ranges::any_of(traits.options_of_one_task,
                             [&](const std::string& glob) { return glob_matches(glob, option); });
}

Fingerprint pack_likeness(const Profile& profile, const Job& job, const JobSpec& spec,
                          const ResolvedRequest& resolved, const Traits& traits) {
  const Request& request = spec.request;
  const Grant& size = resolved.padded;
  const AgentOptions options = resolved.agent();
  const auto magnitude = [](std::optional<Bytes> amount) {
    return amount ? static_cast<Count>(std::bit_width(static_cast<std::uint64_t>(amount->count()))) : -1;
  };
  Fingerprint likeness = Fingerprint::of(
      "pack", profile.fingerprint.value(), job.profile, environment_likeness(job.environment),
      request.job_class, request.user, request.account, request.qos, size.cores, size.gpus, size.gpu_type,
      magnitude(size.mem), magnitude(size.disk), size.time.has_value(), options.pack.value_or(0s).count(),
      options.pack_cores.value_or(0), spec.file_mode_mask.value_or(0), resolved.text(&Layer::queue),
      resolved.text(&Layer::account), resolved.text(&Layer::qos));
  for (const Strings* list : {&request.features, &request.require, &request.prefer, &request.reject,
                              &request.queues, &request.partitions})
    likeness.add(join(*list, "\n"));
  for (const auto key : {&Layer::require, &Layer::reject, &Layer::directives})
    likeness.add(join(resolved.list(key), "\n"));
  for (const std::string& option : spec.directives) {
    if (!is_option_of_one_task(traits, option)) likeness.add(option);
  }
  return likeness;
}

Seconds PackLoad::time_needed(std::optional<Seconds> limit) const {
  return limit.value_or(
      std::min(std::chrono::ceil<Seconds>(2 * expected_time(*this)), options.pack.value() / 2));
}

Count PackLoad::rounds_in(Seconds time) const {
  const Seconds window = time - time_needed(task.time) - std::min(pack_overhead, time / 10);
  return window < 0s ? 0 : 1 + window / expected_time(*this);
}

Count PackLoad::most_slots() const {
  return std::clamp<Count>(options.pack_cores.value_or(usual_pack_cores) / std::max<Count>(task.cores, 1), 1,
                           tasks);
}

PackShape shape_pack(const Profile& profile, const LimitBook& book, Request request, const PackLoad& load) {
  request.least_mem.reset();
  request.least_time.reset();
  request.without_margin = true;
  const Seconds needed = std::max(load.time_needed(load.task.time), 1s);
  // A task begins only if its whole limit is left, so the pack has to be longer than that.
  const Seconds full =
      std::max(*load.options.pack, load.task.time ? needed + *load.options.pack / 2 + pack_overhead : needed);
  for (const bool must_fit_now : {true, false}) {
    for (Count slots = load.most_slots(); slots > 0; slots = slots * 7 / 8) {
      const Seconds enough =
          needed * ceil_div(std::min(load.tasks, most_tasks_in_a_pack), slots) + 2 * pack_overhead;
      const Seconds longest = load.task.time && !load.may_grow ? std::min(full, enough) : full;
      for (const Seconds time : times_to_try(profile, longest, needed)) {
        set_size(request, load.task, slots, time);
        if (auto& mem = request.flags.mem; mem && *mem < small_pack) *mem += agent_mem;
        if (!fits_whole(profile, book, request, must_fit_now)) continue;
        const Count capacity = std::min(capped_product(slots, load.rounds_in(time)), most_tasks_in_a_pack);
        return {request, slots, std::max(capacity, slots)};
      }
    }
  }
  set_size(request, load.task, 1, needed);
  return {request};
}

}  // namespace rq
