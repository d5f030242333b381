#include "rq/plan/shape.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/plan/layout.hpp"
#include "rq/plan/spread.hpp"

namespace rq {
namespace {

void set_cores(Grant& grant, Count cores) {
  const Count tasks = tasks_on_a_node(grant);
  if (grant.layout.has_tasks() || grant.layout.cores_per_task) {
    grant.layout.cores_per_task = ceil_div(cores, tasks);
    cores = capped_product(*grant.layout.cores_per_task, tasks);
  }
  grant.cores = cores;
}

void clamp_to_queue(SentSize& sent, const Queue& queue, Strings* notes) {
  Grant& grant = sent.size;
  const auto lowers = [&](const char* name, const auto& value, const auto& bounds, bool Decided::* part) {
    if (!has(queue.clamp, name) || !bounds.max || !(value > *bounds.max)) return false;
    sent.decided.*part = true;
    tell(notes, [&] {
      return fmt::format("{} clamped from {} to {}", name, amount_text(*std::optional{value}),
                         amount_text(*bounds.max));
    });
    return true;
  };
  // Clamping must not change the number of tasks.
  const Count tasks = tasks_on_a_node(grant);
  if (tasks <= queue.cores.max && lowers("cores", grant.cores, queue.cores, &Decided::cores)) {
    set_cores(grant, *queue.cores.max / tasks * tasks);
    if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  }
  if (lowers("mem", grant.mem, queue.mem, &Decided::mem)) {
    grant.mem = MiB * std::max<Count>(queue.mem.max->count() / MiB.count(), 1);
    grant.mem_per_core.reset();
  }
  if (!grant.layout.gpus_per_task && lowers("gpus", grant.gpus, queue.gpus, &Decided::gpus))
    grant.gpus = *queue.gpus.max;
  if (!grant.layout.has_tasks() && lowers("nodes", grant.nodes, queue.nodes, &Decided::nodes)) {
    grant.nodes = *queue.nodes.max;
    if (grant.layout.min_nodes >= grant.nodes) grant.layout.min_nodes.reset();
  }
  if (lowers("disk", grant.disk, queue.disk, &Decided::disk)) grant.disk = queue.disk.max;
  if (lowers("time", grant.time, queue.time, &Decided::time)) grant.time = queue.time.max;
}

void pay_for_memory(SentSize& sent, const Queue& queue, Strings* notes) {
  Grant& grant = sent.size;
  if (!queue.mem_per_core || !grant.mem || grant.mem->in(*queue.mem_per_core) <= grant.cores) return;
  const Count before = grant.cores;
  set_cores(grant, grant.mem->in(*queue.mem_per_core));
  sent.decided.cores = true;
  if (grant.mem_per_core) {
    sent.decided.mem = true;
    grant.mem_per_core = Bytes{ceil_div(grant.mem->count(), grant.cores)}.rounded_up_to(MiB);
    // On a known number of nodes, memory per node is exact where memory per core has to be rounded.
    if (grant.layout.free_nodes) {
      grant.mem = *grant.mem_per_core * grant.cores;
    } else {
      grant.mem_per_core.reset();
    }
  }
  tell(notes, [&] {
    return fmt::format("{} from {} to {} to pay for {} at {} a core",
                       queue.discovered ? "the scheduler raises its cores" : "cores raised", before,
                       grant.cores, readable_bytes(*grant.mem), readable_bytes(*queue.mem_per_core));
  });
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

void take_cores_of_gpus(Grant& grant, const Queue& queue, Strings* notes) {
  const Count cores =
      std::min(capped_product(grant.gpus, *queue.default_cores_per_gpu), queue.cores.max.value_or(max_count));
  if (cores <= grant.cores) return;
  set_cores(grant, cores);
  if (grant.mem_per_core) grant.mem = *grant.mem_per_core * grant.cores;
  tell(notes, [&] {
    return fmt::format("the site gives {} with each GPU", counted(*queue.default_cores_per_gpu, "core"));
  });
}

// The scheduler hands out whole physical cores. Memory per core is per thread, and stays as it is.
void take_whole_cores(Grant& grant, const Queue& queue, bool one_thread_per_core, Strings* notes) {
  const Count threads = queue.threads_per_core;
  const Count before = grant.cores;
  if (one_thread_per_core) {
    set_cores(grant, capped_product(grant.cores, threads));
  } else if (!grant.layout.has_tasks() || grant.layout.cores_per_task > 1 || tasks_on_a_node(grant) == 1) {
    const Count tasks = tasks_on_a_node(grant);
    set_cores(grant, capped_product(ceil_div(ceil_div(grant.cores, tasks), threads) * threads, tasks));
  }
  if (grant.cores == before) return;
  tell(notes, [&] {
    return fmt::format("counted as {}, at {} threads to a physical core", counted(grant.cores, "core"),
                       threads);
  });
}

// Whether an untyped request could land on other GPUs than the queue stands for, and the user would mind.
bool asks_for_its_gpu_type(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue) {
  // Directives are the profile's own way to pick the nodes.
  if (queue.gpu_types.size() != 1 || !queue.directives.empty()) return false;
  if (!queue.discovered && queue.name != queue.partition && !queue.partition.empty()) return true;
  const bool queue_was_chosen = !resolved.request->queues.empty() || !resolved.text(&Layer::queue).empty();
  if (queue.discovered && !resolved.decided.gpus && !queue_was_chosen) return false;
  return std::ranges::any_of(profile.queues, [&](const Queue& other) {
    return other.partition == queue.partition && other.gpus.max != 0 && other.gpu_types != queue.gpu_types;
  });
}

enum class Purpose { sending, counting };

SentSize shape_for(Purpose purpose, const ResolvedRequest& resolved, const Queue& queue, Strings* notes) {
  SentSize sent{.size = resolved.padded, .decided = resolved.decided, .all_mem = resolved.all_mem};
  Grant& grant = sent.size;
  const Size& script = resolved.request->script;
  const bool counting = purpose == Purpose::counting;
  const bool whole = grant.exclusive || queue.exclusive || queue.whole_node;
  const bool is_fixed = resolved.has_unlike_parts();
  // Only a written queue changes a request. Otherwise the scheduler adds these cores by itself.
  const bool pays = counting || (!queue.discovered && !whole && !resolved.all_mem && !is_fixed);
  if (script.min_cores && queue.cores.max && !sent.decided.any_layout())
    narrow_slot_range(grant, *script.min_cores, queue);
  // The cores of a task are settled first, since the spreading has to know them.
  if (pays && grant.layout.free_nodes && grant.mem_per_core) pay_for_memory(sent, queue, notes);
  if (counting && queue.threads_per_core > 1 && script.one_thread_per_core)
    take_whole_cores(grant, queue, true, notes);
  if (grant.layout.free_nodes) spread_tasks(grant, queue);
  if (grant.layout.min_nodes) narrow_node_range(grant, queue);
  if (script.total_gpus > 0 && !script.nodes && !script.gpus && !sent.decided.any_layout() &&
      !sent.decided.gpus && !is_fixed)
    spread_gpus(grant, script, queue);
  if (resolved.all_mem) take_all_memory(grant, queue);
  if (!queue.clamp.empty() && !is_fixed) clamp_to_queue(sent, queue, notes);
  if (pays && (!whole || !queue.cores.max || grant.mem > node_memory(queue)))
    pay_for_memory(sent, queue, notes);
  if (!counting) return sent;
  if (is_fixed && script.min_nodes && !grant.layout.has_tasks()) hold_unlike_parts(grant, script);
  if (script.chunks_share_nodes && !resolved.decided.nodes && !grant.layout.has_tasks())
    pack_chunks(grant, queue);
  if (queue.default_cores_per_gpu && !whole && !is_fixed && !states_cores(script) && !sent.decided.cores)
    take_cores_of_gpus(grant, queue, notes);
  if (queue.threads_per_core > 1 && !whole) take_whole_cores(grant, queue, false, notes);
  if (whole) take_whole_node(grant, queue, notes);
  if (resolved.all_time) grant.time = queue.time.max;
  return sent;
}

}  // namespace

std::optional<Bytes> node_memory(const Queue& queue) {
  if (!queue.mem_per_core || !queue.cores.max) return queue.mem.max;
  return std::min(queue.mem.max.value_or(max_bytes), *queue.mem_per_core * *queue.cores.max);
}

Grant shape(const ResolvedRequest& resolved, const Queue& queue, Strings* notes) {
  return shape_for(Purpose::counting, resolved, queue, notes).size;
}

bool takes_whole_nodes(const Grant& grant, const Queue& queue) { return grant.exclusive || queue.whole_node; }

SentSize size_to_send(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue) {
  SentSize sent = shape_for(Purpose::sending, resolved, queue, nullptr);
  if (queue.exclusive) sent.size.exclusive = sent.decided.exclusive = true;
  if (resolved.request->fills_nodes && takes_whole_nodes(sent.size, queue))
    sent = SentSize::for_all_of(shape(resolved, queue));
  // What the script itself asks for still goes.
  if (has(queue.unsent, "disk") && sent.decided.disk) {
    sent.size.disk.reset();
    sent.decided.disk = false;
  }
  if (has(queue.unsent, "gpus") && sent.decided.gpus) {
    sent.size.gpus = 0;
    sent.size.gpu_type.clear();
    sent.decided.gpus = sent.decided.gpu_type = false;
  }
  if (sent.size.gpus > 0 && sent.size.gpu_type.empty() && asks_for_its_gpu_type(profile, resolved, queue))
    sent.queue_gpu_type = queue.gpu_types.front();
  return sent;
}

std::optional<Bytes> expected_mem(const Grant& grant, const Queue& queue) {
  if (grant.mem) return grant.mem;
  return queue.default_mem_per_core ? std::optional{*queue.default_mem_per_core * grant.cores} : std::nullopt;
}

std::optional<Seconds> expected_time(const Grant& grant, const Queue& queue) {
  return grant.time ? grant.time : queue.default_time ? queue.default_time : queue.time.max;
}

}  // namespace rq
