#include "rq/friction/sampling.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "rq/base/error.hpp"
#include "rq/friction/figures.hpp"
#include "rq/friction/node_groups.hpp"
#include "rq/friction/sample_store.hpp"
#include "rq/ledger/usage.hpp"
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
  explicit NodeGroupTotals(std::vector<NodeGroup> pools) : map_(std::move(pools)) {
    for (const NodeGroup& pool : map_.pools()) of(pool.partitions.front());
  }

  void add_queue(const QueueSample& queue) {
    using enum QueueSample::Activity;
    for (const QueueSample::Jobs& jobs : queue.jobs) {
      if (jobs.activity == waiting_otherwise) continue;
      NodeGroupSample& pool = of(jobs.partition);
      if (jobs.activity == running) {
        const Count cores = std::min(max_count, capped_product(jobs.cores_each, jobs.count));
        pool.busy_cores += cores;
        if (jobs.mine) pool.my_cores += cores;
      } else {
        (jobs.mine ? pool.my_waiting : pool.others_waiting) += jobs.count;
      }
    }
    for (const QueueSample::Jobs& jobs : queue.jobs) {
      if (jobs.mine || jobs.activity != waiting_for_resources) continue;
      NodeGroupSample& pool = of(jobs.partition);
      if (!pool.capacity || !pool.others_blocked) continue;
      const Count idle = std::max<Count>(0, *pool.capacity - pool.busy_cores);
      if (is_blocked_by_me(jobs.cores_each, idle, pool.my_cores)) *pool.others_blocked += jobs.count;
    }
  }

  void add_held_back(const Queue* queue, Count cores) {
    NodeGroupSample& pool = of(queue != nullptr ? queue->partition : "");
    pool.my_held_back_cores = pool.my_held_back_cores.value_or(0) + cores;
  }

  const SampleByGroup& result() const { return totals_; }

 private:
  NodeGroupSample& of(std::string_view partition) {
    const std::size_t at = map_.place(partition);
    const NodeGroup& pool = map_.pools()[at];
    const NodeGroupSample empty{.others_blocked = pool.cores ? std::optional<Count>{0} : std::nullopt,
                                .capacity = pool.cores,
                                .my_held_back_cores = 0};
    return totals_.try_emplace(pool.partitions.front(), empty).first->second;
  }

  NodeGroupMap map_;
  SampleByGroup totals_;
};

void take_sample(const Site& site) {
  const Topology topology = current_topology(site, site.now());
  if (topology.others_hidden) return;
  NodeGroupTotals totals(topology.pools);
  totals.add_queue(site.scheduler().sample_queue());
  const Instant now = site.now();
  for (const Holding& held : holdings(site.ledger(), site.name(), now)) {
    if (held.state == State::deferred && held.reason.kind == Reason::Kind::limit_full)
      totals.add_held_back(site.profile().find_queue(held.queue), held.cores);
  }
  add_sample(site.ledger(), site.name(), now, totals.result());
}

// Empty if one of the limit's queues could lead anywhere, as a default or a routing queue can.
std::set<std::size_t> pools_under(const Limit& limit, const Profile& profile, const NodeGroupMap& map) {
  std::set<std::size_t> pools;
  for (const Queue& queue : profile.queues) {
    if (!queue.enabled || (limit.queue && !limit.queue->matches(queue.name))) continue;
    for (const std::string_view partition : split(queue.partition, ',')) {
      const auto pool = map.find(partition);
      if (!pool) return {};
      pools.insert(*pool);
    }
  }
  return pools;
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
  const NodeGroupMap map(topology->pools);
  const std::set<std::size_t> pools = pools_under(limit, site.profile(), map);
  Count waiting = 0;
  for (const auto& [partition, sample] : latest) {
    const auto pool = map.find(partition);
    if (pools.empty() || (pool && pools.contains(*pool))) waiting += sample.others_waiting;
  }
  return waiting;
}

}  // namespace rq
