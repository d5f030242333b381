#include "rq/plan/lint.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/plan/rank.hpp"
#include "rq/plan/shape.hpp"
#include "rq/plan/start/start.hpp"

namespace rq {
namespace {

// Calls `visit` with the name of each bounded resource and a pointer to its member of Queue.
template <typename Visit>
void for_each_bound(Visit visit) {
  visit("cores", &Queue::cores);
  visit("mem", &Queue::mem);
  visit("gpus", &Queue::gpus);
  visit("disk", &Queue::disk);
  visit("time", &Queue::time);
  visit("nodes", &Queue::nodes);
}

bool is_subset(const Strings& part, const Strings& whole) {
  return std::ranges::all_of(part, [&](const std::string& item) { return has(whole, item); });
}

bool takes_all_of(const Queue& wide, const Queue& narrow) {
  bool covers = wide.enabled && !wide.hidden && !narrow.hidden && !wide.max_per_pass &&
                is_subset(narrow.clamp, wide.clamp);
  for_each_bound([&](const char*, auto member) {
    const auto& outer = wide.*member;
    const auto& inner = narrow.*member;
    covers = covers && outer.min <= inner.min && (!outer.max || (inner.max && *inner.max <= *outer.max));
  });
  const auto allows = [](const auto& outer, const auto& inner) {
    return !outer || (inner && *inner <= *outer);
  };
  covers = covers && allows(wide.max_total_cores, narrow.max_total_cores) &&
           allows(wide.max_total_mem, narrow.max_total_mem) &&
           allows(wide.max_total_gpus, narrow.max_total_gpus) && is_subset(narrow.features, wide.features);
  const bool same_gpus = narrow.gpus.max == 0 || wide.gpu_types.empty() ||
                         (!narrow.gpu_types.empty() && is_subset(narrow.gpu_types, wide.gpu_types));
  // Any difference in tags lets --require or --reject tell the two apart.
  return covers && same_gpus && is_subset(narrow.tags, wide.tags) && is_subset(wide.tags, narrow.tags) &&
         wide.require == narrow.require && !wide.whole_node && !wide.exclusive &&
         (!wide.mem_per_core || wide.mem_per_core == narrow.mem_per_core);
}

// Whether some job may run in `queue` that a policy keeps out of `rival`.
bool policies_differ(const Queue& rival, const Queue& queue, const Profile& profile) {
  return std::ranges::any_of(profile.policies, [&](const Policy& policy) {
    const Strings& partitions = policy.scope.partitions;
    const bool sets_default = !policy.default_account.empty() || !policy.default_qos.empty();
    if (rival.account != queue.account || rival.qos != queue.qos) return true;
    if (has(partitions, rival.partition) == has(partitions, queue.partition)) return false;
    return sets_default || has(partitions, policy.lifts.empty() ? rival.partition : queue.partition);
  });
}

bool always_outranks(const Queue& rival, const Queue& queue, const Profile& profile) {
  const std::vector<RankKey>& keys = profile.site.rank;
  // See Contest::keep_cheapest().
  const bool is_affordable =
      ranks_by_start(profile) && std::ranges::any_of(profile.queues, [&](const Queue& usual) {
        return usual.is_default && usual.charge.core >= queue.charge.core;
      });
  for (const RankKey key : keys) {
    if (key == RankKey::priority && rival.priority != queue.priority) return rival.priority > queue.priority;
    if (key == RankKey::default_queue && rival.is_default != queue.is_default) return rival.is_default;
    if (key == RankKey::charge && rival.charge != queue.charge && !is_affordable) {
      return !queue.charge.use_max && rival.charge.core < queue.charge.core &&
             rival.charge.mem_gb <= queue.charge.mem_gb && rival.charge.gpu <= queue.charge.gpu;
    }
    if (key == RankKey::fit && looseness(rival) != looseness(queue))
      return looseness(rival) < looseness(queue);
    if (key == RankKey::load || (key == RankKey::start && rival.partition != queue.partition)) return false;
  }
  return &rival < &queue;
}

bool can_fill_alone(const Queue& rival, const Queue& queue, const Profile& profile) {
  return std::ranges::any_of(profile.limits, [&](const Limit& limit) {
    return (limit.queue && limit.queue->matches(rival.name)) ||
           has(limit.terms.partitions, rival.partition) ||
           (!limit.terms.qos.empty() && rival.qos != queue.qos) ||
           (limit.account && rival.account != queue.account) || limit.measure == Measure::charge;
  });
}

bool is_named_somewhere(const Queue& queue, const Profile& profile) {
  const auto names_it = [&](const Layer& layer) { return glob_matches(layer.queue, queue.name); };
  return names_it(profile.defaults) ||
         std::ranges::any_of(profile.pools, [&](const Pool& pool) { return has(pool.queues, queue.name); }) ||
         std::ranges::any_of(profile.classes.all(), [&](const JobClass& job_class) {
           return names_it(job_class.layer) || std::ranges::any_of(job_class.rules, names_it, &Rule::layer);
         });
}

Strings faults_of(const Queue& queue, const Profile& profile) {
  Strings faults;
  for_each_bound([&](const char* name, auto member) {
    const auto& bounds = queue.*member;
    if (!bounds.min || !bounds.max || *bounds.min <= *bounds.max) return;
    faults.push_back(fmt::format("min_{0} {1} is above max_{0} {2}", name, amount_text(*bounds.min),
                                 amount_text(*bounds.max)));
  });
  if ((queue.whole_node || queue.exclusive) && !queue.cores.max) {
    faults.emplace_back("it gives out whole nodes, and sets no max_cores to count them by");
  }
  if (queue.mem.min && queue.mem_per_core && queue.cores.max &&
      *queue.mem.min > *queue.mem_per_core * *queue.cores.max) {
    faults.emplace_back("min_mem is above max_cores times mem_per_core");
  }
  const Queue* const rival = always_preferred_to(queue, profile);
  if (faults.empty() && rival != nullptr && queue.priority >= 0 && !is_named_somewhere(queue, profile)) {
    faults.push_back(
        fmt::format("queue {} takes every job that {} takes, and always ranks higher; if {} is only for jobs "
                    "that name it with --queue, give it priority = -1",
                    rival->name, queue.name, queue.name));
  }
  return faults;
}

void check_live_queue(const Queue& queue, const std::vector<const Queue*>& shapes,
                      std::vector<Problem>& problems) {
  const auto complain = [&](const std::string& message) {
    problems.push_back({queue.source, fmt::format("queue.{}: {}", queue.name, message)});
  };
  for_each_bound([&](const char* name, auto member) {
    const auto& claimed = (queue.*member).max;
    auto most = (shapes.front()->*member).max;
    for (const Queue* shape : shapes)
      most = most && (shape->*member).max ? std::max(most, (shape->*member).max) : std::nullopt;
    if (!claimed || !most || *claimed <= *most) return;
    complain(fmt::format("max_{} is {}, but the scheduler allows {} there", name, amount_text(*claimed),
                         amount_text(*most)));
  });
  const auto billed = shapes.front()->mem_per_core;
  if (billed && queue.mem_per_core > billed) {
    complain(fmt::format("mem_per_core is {}, but the scheduler adds cores above {} a core",
                         readable_bytes(*queue.mem_per_core), readable_bytes(*billed)));
  }
  Strings types;
  for (const Queue* shape : shapes)
    types.insert(types.end(), shape->gpu_types.begin(), shape->gpu_types.end());
  for (const std::string& type : queue.gpu_types) {
    if (!types.empty() && !has(types, type))
      complain("the scheduler has no GPU type " + in_quotes(type) + suggest(type, types));
  }
}

}  // namespace

const Queue* always_preferred_to(const Queue& queue, const Profile& profile) {
  for (const Queue& rival : profile.queues) {
    if (&rival != &queue && takes_all_of(rival, queue) && always_outranks(rival, queue, profile) &&
        !can_fill_alone(rival, queue, profile) && !policies_differ(rival, queue, profile)) {
      return &rival;
    }
  }
  return nullptr;
}

std::vector<Problem> find_dead_settings(const Profile& profile) {
  std::vector<Problem> problems;
  Strings tags;
  for (const Queue& queue : profile.queues) {
    tags.insert(tags.end(), queue.tags.begin(), queue.tags.end());
    tags.insert(tags.end(), queue.require.begin(), queue.require.end());
    if (!queue.enabled) continue;
    for (const std::string& fault : faults_of(queue, profile)) {
      problems.push_back({queue.source, fmt::format("queue.{} can never be chosen: {}", queue.name, fault)});
    }
  }
  const auto check_tags = [&](const Layer& layer, const Source& source) {
    for (const std::string& tag : layer.require) {
      if (!has(tags, tag))
        problems.push_back({source, "no queue has the required tag " + in_quotes(tag) + suggest(tag, tags)});
    }
  };
  for (const JobClass& job_class : profile.classes.all()) {
    check_tags(job_class.layer, job_class.source);
    for (const Rule& rule : job_class.rules) check_tags(rule.layer, rule.source);
  }
  return problems;
}

std::vector<Problem> find_contradictions(const Profile& profile, const std::vector<Queue>& live) {
  std::vector<Problem> problems;
  // A scheduler without partitions has one set of machines, whatever the profile calls its queues.
  const bool has_partitions =
      std::ranges::any_of(live, [](const Queue& shape) { return !shape.partition.empty(); });
  for (const Queue& queue : profile.queues) {
    if (!queue.enabled || live.empty()) continue;
    std::vector<const Queue*> shapes;
    Strings partitions;
    for (const Queue& shape : live) {
      if (!has_partitions || queue.partition.empty() || shape.partition == queue.partition)
        shapes.push_back(&shape);
      if (!has(partitions, shape.partition)) partitions.push_back(shape.partition);
    }
    if (shapes.empty()) {
      problems.push_back(
          {queue.source,
           fmt::format("queue.{}: the scheduler has no partition {} that you may use{}", queue.name,
                       in_quotes(queue.partition), suggest(queue.partition, partitions))});
    } else {
      check_live_queue(queue, shapes, problems);
    }
  }
  return problems;
}

}  // namespace rq
