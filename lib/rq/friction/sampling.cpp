#include "rq/friction/sampling.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "rq/base/error.hpp"
#include "rq/friction/figures.hpp"
#include "rq/friction/node_groups.hpp"
#include "rq/friction/sample_store.hpp"
#include "rq/ledger/lines.hpp"
#include "rq/os/clock.hpp"

namespace rq {
namespace {

// Cron does not start passes to the second, and login nodes' clocks differ.
constexpr Seconds sample_slack = 30s;

Seconds least_time_between_samples(const Site& site) {
  const bool is_courteous = std::ranges::any_of(
      site.profile().limits, [](const Limit& limit) { return limit.others_waiting.has_value(); });
  return is_courteous || site.poll_interval() == 0s ? 0s : sample_interval - sample_slack;
}

class NodeGroupTotals {
 public:
  explicit NodeGroupTotals(std::vector<NodeGroup> groups) : map_(std::move(groups)) {
    for (const NodeGroup& group : map_.groups()) of(group.partitions.front());
  }

  void add_queue(const QueueSample& queue) {
    using enum QueueSample::Activity;
    for (const QueueSample::Jobs& jobs : queue.jobs) {
      if (jobs.activity == waiting_otherwise) continue;
      NodeGroupSample& group = of(jobs.partition);
      if (jobs.activity == running) {
        const Count cores = std::min(max_count, capped_product(jobs.cores_each, jobs.count));
        group.busy_cores += cores;
        if (jobs.mine) group.my_cores += cores;
      } else {
        (jobs.mine ? group.my_waiting : group.others_waiting) += jobs.count;
      }
    }
    for (const QueueSample::Jobs& jobs : queue.jobs) {
      if (jobs.mine || jobs.activity != waiting_for_resources) continue;
      NodeGroupSample& group = of(jobs.partition);
      if (!group.capacity || !group.others_blocked) continue;
      const Count idle = std::max<Count>(0, *group.capacity - group.busy_cores);
      if (is_blocked_by_me(jobs.cores_each, idle, group.my_cores)) *group.others_blocked += jobs.count;
    }
  }

  void add_held_back(const Queue* queue, Count cores) {
    NodeGroupSample& group = of(queue != nullptr ? queue->partition : "");
    group.my_held_back_cores = group.my_held_back_cores.value_or(0) + cores;
  }

  const SampleByGroup& result() const { return totals_; }

 private:
  NodeGroupSample& of(std::string_view partition) {
    const std::size_t at = map_.place(partition);
    const NodeGroup& group = map_.groups()[at];
    const NodeGroupSample empty{.others_blocked = group.cores ? std::optional<Count>{0} : std::nullopt,
                                .capacity = group.cores,
                                .my_held_back_cores = 0};
    return totals_.try_emplace(group.partitions.front(), empty).first->second;
  }

  NodeGroupMap map_;
  SampleByGroup totals_;
};

void take_sample(const Site& site) {
  const Topology topology = current_topology(site, site.now());
  if (topology.others_hidden) return;
  NodeGroupTotals totals(topology.node_groups);
  totals.add_queue(site.scheduler().sample_queue());
  const Instant now = site.now();
  for (const DeferredJobs& waiting : deferred_totals(site.ledger(), site.name())) {
    if (waiting.reason.kind == Reason::Kind::limit_full)
      totals.add_held_back(site.profile().find_queue(waiting.queue), waiting.cores);
  }
  add_sample(site.ledger(), site.name(), now, totals.result());
}

// Empty if one of the limit's queues could lead anywhere, as a default or a routing queue can.
std::set<std::size_t> groups_under(const Limit& limit, const Profile& profile, const NodeGroupMap& map) {
  std::set<std::size_t> groups;
  for (const Queue& queue : profile.queues) {
    if (!queue.enabled || (limit.queue && !limit.queue->matches(queue.name))) continue;
    for (const std::string_view partition : split(queue.partition, ',')) {
      const auto group = map.find(partition);
      if (!group) return {};
      groups.insert(*group);
    }
  }
  return groups;
}

}  // namespace

void sample_cluster(const Site& site) {
  if (!claim_sample(site.ledger(), site.name(), site.now(), least_time_between_samples(site))) return;
  try {
    take_sample(site);
  } catch (const UnsupportedError&) {
    return;  // The report and courtesy limits both allow for having no samples.
  }
}

std::optional<Count> others_waiting(const Site& site, const Limit& limit, Instant now) {
  if (!site.history().exists()) return std::nullopt;
  const auto topology = remembered_topology(site.history(), site.name());
  if (!topology || topology->others_hidden) return std::nullopt;
  const SampleByGroup latest =
      latest_sample(site.history(), site.name(), {now - longest_sample_span, now + sample_slack});
  if (latest.empty()) return std::nullopt;
  const NodeGroupMap map(topology->node_groups);
  const std::set<std::size_t> groups = groups_under(limit, site.profile(), map);
  Count waiting = 0;
  for (const auto& [partition, sample] : latest) {
    const auto group = map.find(partition);
    if (groups.empty() || (group && groups.contains(*group))) waiting += sample.others_waiting;
  }
  return waiting;
}

}  // namespace rq
