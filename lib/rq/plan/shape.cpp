#include "rq/plan/shape.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/plan/layout.hpp"

namespace rq {
namespace {

// Formats only when somebody is listening: most plans are not explained.
template <typename Text>
void tell(Strings* listener, Text text) {
  if (listener != nullptr) listener->push_back(text());
}

void set_cores(Grant& grant, Count cores) {
  const Count tasks = tasks_on_a_node(grant);
  if (grant.layout.has_tasks() || grant.layout.cores_per_task) {
    grant.layout.cores_per_task = ceil_div(cores, tasks);
    cores = capped_product(*grant.layout.cores_per_task, tasks);
  }
  grant.cores = cores;
}

// As few nodes as hold the tasks.
void spread_tasks(Grant& grant, const Queue& queue) {
  const Count tasks = *grant.layout.tasks;
  const Count cores_each = grant.layout.cores_per_task.value_or(1);
  Count room = tasks;
  if (queue.cores.max) room = std::min(room, *queue.cores.max / cores_each);
  if (grant.mem_per_core && queue.mem.max) {
    room = std::min(room, queue.mem.max->count() / (*grant.mem_per_core * cores_each).count());
  }
  if (grant.layout.gpus_per_task && queue.gpus.max)
    room = std::min(room, *queue.gpus.max / *grant.layout.gpus_per_task);
  grant.nodes = ceil_div(tasks, std::max<Count>(room, 1));
  const Count on_a_node = tasks_on_a_node(grant);
  grant.cores = capped_product(on_a_node, cores_each);
  if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  if (grant.layout.gpus_per_task) grant.gpus = capped_product(on_a_node, *grant.layout.gpus_per_task);
  if (queue.nodes.max == 1) grant.layout.free_nodes = false;
}

void clamp_to_queue(Grant& grant, const Queue& queue, Strings* notes) {
  const auto lowers = [&](const char* name, const auto& value, const auto& bounds) {
    if (!has(queue.clamp, name) || !bounds.max || !(value > *bounds.max)) return false;
    tell(notes, [&] {
      return fmt::format("{} clamped from {} to {}", name, amount_text(*std::optional{value}),
                         amount_text(*bounds.max));
    });
    return true;
  };
  // Clamping must not change the number of tasks.
  const Count tasks = tasks_on_a_node(grant);
  if (tasks <= queue.cores.max && lowers("cores", grant.cores, queue.cores)) {
    set_cores(grant, *queue.cores.max / tasks * tasks);
    if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  }
  if (lowers("mem", grant.mem, queue.mem)) {
    grant.mem = MiB * std::max<Count>(queue.mem.max->count() / MiB.count(), 1);
    grant.mem_per_core.reset();
  }
  if (!grant.layout.gpus_per_task && lowers("gpus", grant.gpus, queue.gpus)) grant.gpus = *queue.gpus.max;
  if (!grant.layout.has_tasks() && lowers("nodes", grant.nodes, queue.nodes)) {
    grant.nodes = *queue.nodes.max;
    if (grant.layout.min_nodes >= grant.nodes) grant.layout.min_nodes.reset();
  }
  if (lowers("disk", grant.disk, queue.disk)) grant.disk = queue.disk.max;
  if (lowers("time", grant.time, queue.time)) grant.time = queue.time.max;
}

void pay_for_memory(Grant& grant, const Queue& queue, Strings* notes) {
  if (!queue.mem_per_core || !grant.mem || grant.mem->in(*queue.mem_per_core) <= grant.cores) return;
  const Count before = grant.cores;
  set_cores(grant, grant.mem->in(*queue.mem_per_core));
  if (grant.mem_per_core) {
    grant.mem_per_core = Bytes{ceil_div(grant.mem->count(), grant.cores)}.rounded_up_to(MiB);
    // On a known number of nodes, memory per node is exact where memory per core has to be rounded.
    if (grant.layout.free_nodes) {
      grant.mem = *grant.mem_per_core * grant.cores;
    } else {
      grant.mem_per_core.reset();
    }
  }
  tell(notes, [&] {
    return fmt::format("cores raised from {} to {} to pay for {} at {} a core", before, grant.cores,
                       format_bytes(*grant.mem), format_bytes(*queue.mem_per_core));
  });
}

// The most memory that a job can have on a node of the queue.
std::optional<Bytes> node_memory(const Queue& queue) {
  if (!queue.mem_per_core || !queue.cores.max) return queue.mem.max;
  return std::min(queue.mem.max.value_or(max_bytes), *queue.mem_per_core * *queue.cores.max);
}

void take_all_memory(Grant& grant, const Queue& queue) {
  const auto all = node_memory(queue);
  if (!all) return;
  grant.mem = std::max(grant.mem.value_or(MiB), MiB * (all->count() / MiB.count()));
  grant.mem_per_core.reset();
}

void take_whole_node(Grant& grant, const Queue& queue, Strings* notes) {
  // A task layout keeps its cores per task, so only asking for the node itself gets the rest.
  grant.exclusive = grant.exclusive || queue.exclusive || grant.layout.has_tasks();
  if (!grant.exclusive) grant.layout.cores_per_task.reset();
  grant.cores = std::max(grant.cores, queue.cores.max.value_or(0));
  grant.gpus = std::max(grant.gpus, queue.gpus.max.value_or(0));
  take_all_memory(grant, queue);
  tell(notes, [] { return "takes whole nodes"; });
}

template <typename T>
bool within(const char* name, const char* key, const std::optional<T>& value, const Bounds<T>& bounds,
            Strings* reasons) {
  if (value && bounds.max && *value > *bounds.max) {
    tell(reasons, [&] {
      return fmt::format("{} {} is over max_{} {}", name, amount_text(*value), key, amount_text(*bounds.max));
    });
    return false;
  }
  if (bounds.min && value.value_or(T{}) < *bounds.min) {
    tell(reasons, [&] {
      return fmt::format("{} {} is under min_{} {}", name, value ? amount_text(*value) : "(not given)", key,
                         amount_text(*bounds.min));
    });
    return false;
  }
  return true;
}

bool tags_agree(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons) {
  const auto any_tag = [&](const Strings& own, Strings Layer::* key, auto test) {
    return std::ranges::any_of(own, test) || std::ranges::any_of(resolved.layers, [&](const Layer* layer) {
             return std::ranges::any_of(layer->*key, test);
           });
  };
  const auto carries = [&](const std::string& tag) {
    return has(queue.tags, tag) || has(queue.require, tag);
  };
  const auto missing = [&](const std::string& tag) {
    if (!carries(tag)) tell(reasons, [&] { return "it lacks the required tag " + in_quotes(tag); });
    return !carries(tag);
  };
  const auto rejected = [&](const std::string& tag) {
    if (carries(tag)) tell(reasons, [&] { return "it has the rejected tag " + in_quotes(tag); });
    return carries(tag);
  };
  const Request& request = *resolved.request;
  if (any_tag(request.require, &Layer::require, missing) ||
      any_tag(request.reject, &Layer::reject, rejected)) {
    return false;
  }
  return std::ranges::all_of(queue.require, [&](const std::string& wanted) {
    const auto is_wanted = [&](const std::string& tag) { return tag == wanted; };
    if (any_tag(request.require, &Layer::require, is_wanted) ||
        any_tag(request.prefer, &Layer::prefer, is_wanted)) {
      return true;
    }
    tell(reasons, [&] { return "it only takes jobs that ask for the tag " + in_quotes(wanted); });
    return false;
  });
}

// The largest amount, in whole units, that is still within `most` once the margin is added.
template <typename T>
T before_margin(T most, T unit, const Margin& margin) {
  std::int64_t low = 0;
  for (std::int64_t high = most.count() / unit.count(); low < high;) {
    const std::int64_t middle = (low + high + 1) / 2;
    if (with_margin(T{unit.count() * middle}, margin) <= most) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return T{unit.count() * low};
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

std::optional<Adjustment> adjust_to(ResolvedRequest resolved, const Queue& queue, const Margin& margin) {
  Adjustment change;
  Grant& asked = resolved.requested;
  if (!asked.layout.has_tasks()) {
    change.bound("--cores", asked.cores, queue.cores.min, queue.cores.max);
    change.bound("--nodes", asked.nodes, queue.nodes.min, queue.nodes.max);
  }
  change.bound(asked.nodes > 1 ? "--gpus-per-node" : "--gpus", asked.gpus, queue.gpus.min, queue.gpus.max);
  if (asked.mem && !asked.layout.free_nodes) {
    const auto most = node_memory(queue);
    asked.mem_per_core.reset();
    change.bound("--mem", *asked.mem, queue.mem.min,
                 most ? std::optional{before_margin(*most, MiB, margin)} : std::nullopt);
  }
  if (asked.time) {
    const auto most = queue.time.max;
    change.bound(
        "--time", *asked.time, queue.time.min,
        most ? std::optional{before_margin(*most, Seconds{*most > 5min ? 60 : 1}, margin)} : std::nullopt);
  }
  if (asked.disk) change.bound("--disk", *asked.disk, queue.disk.min, queue.disk.max);
  if (change.flags.empty() || asked.mem == Bytes{} || asked.time == 0s) return std::nullopt;
  resolved.padded = with_margin(asked, margin);
  return fits(resolved, shape(resolved, queue), queue) ? std::optional{change} : std::nullopt;
}

}  // namespace

Grant shape(const ResolvedRequest& resolved, const Queue& queue, Strings* notes) {
  Grant grant = resolved.padded;
  // Memory per core settles the cores of a task, which the spreading has to know.
  if (grant.layout.free_nodes && grant.mem_per_core) pay_for_memory(grant, queue, notes);
  if (grant.layout.free_nodes) spread_tasks(grant, queue);
  if (resolved.all_mem) take_all_memory(grant, queue);
  if (!queue.clamp.empty()) clamp_to_queue(grant, queue, notes);
  const bool whole = grant.exclusive || queue.exclusive || queue.whole_node;
  if (!whole || !queue.cores.max || grant.mem > node_memory(queue)) pay_for_memory(grant, queue, notes);
  if (whole) take_whole_node(grant, queue, notes);
  return grant;
}

bool is_passed_over(const ResolvedRequest& resolved, const Queue& queue) {
  const Request& request = *resolved.request;
  const auto names_it = [&](std::string_view pattern) { return glob_matches(pattern, queue.name); };
  if (!queue.enabled) return false;
  if (!request.queues.empty()) return std::ranges::none_of(request.queues, names_it);
  if (!request.partitions.empty()) return !has(request.partitions, queue.partition);
  const std::string_view pattern = resolved.text(&Layer::queue);
  return !pattern.empty() && !names_it(pattern);
}

bool is_eligible(const ResolvedRequest& resolved, const Queue& queue, Strings* reasons) {
  const Request& request = *resolved.request;
  const auto refuse = [&](const char* reason) {
    tell(reasons, [&] { return reason; });
    return false;
  };
  if (!queue.enabled) return refuse("it is not enabled");
  if (is_passed_over(resolved, queue)) {
    return refuse(!request.queues.empty()       ? "another queue was asked for"
                  : !request.partitions.empty() ? "the script asks for another partition"
                                                : "the class asks for another queue");
  }
  const std::string& type = resolved.padded.gpu_type;
  if (!type.empty() && !queue.gpu_types.empty() && !has(queue.gpu_types, type)) {
    tell(reasons,
         [&] { return fmt::format("its GPUs are {}, not {}", join(queue.gpu_types, " or "), type); });
    return false;
  }
  return tags_agree(resolved, queue, reasons);
}

bool fits(const ResolvedRequest& resolved, const Grant& grant, const Queue& queue, Strings* reasons) {
  bool inside = within<Count>("cores", "cores", grant.cores, queue.cores, reasons);
  // A default is the site's business: it can satisfy a minimum, and is not held against a maximum.
  inside &= within("memory", "mem", grant.mem ? grant.mem : expected_mem(grant, queue),
                   {queue.mem.min, grant.mem ? queue.mem.max : std::nullopt}, reasons);
  inside &= within<Count>("GPUs", "gpus", grant.gpus, queue.gpus, reasons);
  inside &= within("disk", "disk", grant.disk, queue.disk, reasons);
  inside &= within("time", "time", grant.time ? grant.time : queue.default_time,
                   {queue.time.min, grant.time ? queue.time.max : std::nullopt}, reasons);
  inside &= within<Count>("nodes", "nodes", grant.nodes, queue.nodes, reasons);
  // Taking whole nodes must not be what qualifies a job for a queue with a minimum of GPUs.
  if (inside) inside = within<Count>("GPUs", "gpus", resolved.padded.gpus, {.min = queue.gpus.min}, reasons);
  const bool whole = grant.exclusive || queue.whole_node;
  if ((whole && !queue.cores.max) || (resolved.all_mem && !grant.mem)) {
    tell(reasons, [&] {
      return fmt::format("a whole node cannot be counted, since the queue sets no {}",
                         whole ? "max_cores" : "max_mem");
    });
    return false;
  }
  return inside;
}

std::optional<Bytes> expected_mem(const Grant& grant, const Queue& queue) {
  if (grant.mem) return grant.mem;
  return queue.default_mem_per_core ? std::optional{*queue.default_mem_per_core * grant.cores} : std::nullopt;
}

std::optional<Seconds> expected_time(const Grant& grant, const Queue& queue) {
  return grant.time ? grant.time : queue.default_time ? queue.default_time : queue.time.max;
}

std::string smallest_change(const Profile& profile, const ResolvedRequest& resolved) {
  std::optional<Adjustment> best;
  std::string text;
  for (const Queue& queue : profile.queues) {
    const auto change =
        is_eligible(resolved, queue) ? adjust_to(resolved, queue, profile.margin) : std::nullopt;
    if (!change || (best && best->distance <= change->distance)) continue;
    best = change;
    text = fmt::format("{} would fit queue {}", join(best->flags, " "), queue.name);
  }
  return text;
}

}  // namespace rq
