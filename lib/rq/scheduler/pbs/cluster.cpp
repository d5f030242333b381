#include "rq/scheduler/pbs/cluster.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/scheduler/common/hosts.hpp"
#include "rq/scheduler/pbs/nodes.hpp"
#include "rq/scheduler/pbs/queue_shapes.hpp"
#include "rq/scheduler/pbs/routes.hpp"

namespace rq::pbs {
namespace {

HostShapes hosts_of(const Cluster& cluster) {
  HostShapes hosts;
  const bool any_in_service = std::ranges::any_of(cluster.nodes, is_in_service);
  for (const Record& node : cluster.nodes) {
    const NodeShape part = shape_of(node, cluster.dialect);
    if (part.cores.value_or(0) == 0 || (any_in_service && !is_in_service(node))) continue;
    NodeShape& host = hosts[host_of(node)];
    host.cores = host.cores.value_or(0) + *part.cores;
    host.gpus += part.gpus;
    if (part.mem) host.mem = std::min(host.mem.value_or(Bytes{}) + *part.mem, max_bytes);
  }
  return hosts;
}

/// The queue's own maximum, within the widest of its destinations', else the server's.
template <typename Value>
std::optional<Value> maximum(const Cluster& cluster, const Record& queue, std::string_view resource,
                             std::optional<Value> (Record::*read)(std::string_view) const) {
  const std::string key = fmt::format("resources_max.{}", resource);
  std::optional<Value> widest;
  for (const Record* each : destinations(cluster, queue)) {
    const auto most = each->has(key) ? (each->*read)(key) : (cluster.server.*read)(key);
    widest = most ? std::max(widest, most) : most;
    if (!most) break;
  }
  const auto own = (queue.*read)(key);
  return own && widest ? std::min(own, widest) : std::max(own, widest);
}

/// The queue's own minimum, or else the least of its destinations' if each has one.
template <typename Value>
std::optional<Value> minimum(const Cluster& cluster, const Record& queue, std::string_view resource,
                             std::optional<Value> (Record::*read)(std::string_view) const) {
  const std::string key = fmt::format("resources_min.{}", resource);
  std::vector<std::optional<Value>> leasts;
  for (const Record* each : destinations(cluster, queue)) leasts.push_back((each->*read)(key));
  return std::max((queue.*read)(key), leasts.empty() ? std::nullopt : std::ranges::min(leasts));
}

std::set<std::string> hosts_serving(const Cluster& cluster, const Record& queue) {
  std::set<std::string> hosts;
  for (const Record* each : destinations(cluster, queue)) {
    for (const Record& node : cluster.nodes) {
      if (node_serves(node, *each)) hosts.insert(host_of(node));
    }
  }
  return hosts;
}

/// All that does not depend on the hosts. The minima of cores, memory and GPUs are still a job's totals.
Queue limits_of(const Cluster& cluster, const Record& record) {
  const JobDialect& dialect = cluster.dialect;
  const auto own_or_servers = [&](const char* key) -> const Record& {
    return record.has(key) ? record : cluster.server;
  };
  Queue queue{.name = record.name,
              .partition = record.name,
              .is_default = record.name == cluster.server.text("default_queue")};
  queue.time = {minimum(cluster, record, "walltime", &Record::duration),
                maximum(cluster, record, "walltime", &Record::duration)};
  queue.nodes.max = maximum(cluster, record, "nodect", &Record::count);
  queue.max_total_cores = maximum(cluster, record, dialect.cores_resource(), &Record::count);
  queue.max_total_mem = maximum(cluster, record, "mem", &Record::size);
  queue.max_total_gpus = maximum(cluster, record, dialect.gpu_resource, &Record::count);
  if (queue.max_total_cores == 0) queue.max_total_cores.reset();
  if (queue.max_total_mem == Bytes{}) queue.max_total_mem.reset();
  const auto above = [](auto least, auto floor) { return least > floor ? least : std::nullopt; };
  queue.nodes.min = above(record.count("resources_min.nodect"), 1);
  queue.cores.min = above(minimum(cluster, record, dialect.cores_resource(), &Record::count), 1);
  queue.gpus.min = above(minimum(cluster, record, dialect.gpu_resource, &Record::count), 0);
  // A small minimum only makes jobs name their memory; a large one keeps small jobs off large nodes.
  queue.mem.min = above(minimum(cluster, record, "mem", &Record::size), GiB);
  const char* const time_key = "resources_default.walltime";
  queue.default_time = own_or_servers(time_key).duration(time_key);
  // A chunk has at least one core, so its default is the most for each.
  const char* const mem_key =
      dialect.product == Product::torque ? "resources_default.pmem" : "default_chunk.mem";
  queue.default_mem_per_core = above(own_or_servers(mem_key).size(mem_key), Bytes{});
  return queue;
}

/// The fewest jobs that the queue takes or runs for each user, from "[u:PBS_GENERIC=2]" or a bare number.
std::optional<Count> cap_on_jobs(const Record& queue) {
  constexpr std::string_view each_user = "u:PBS_GENERIC=";
  std::optional<Count> least;
  for (const char* key : {"max_queued", "max_user_queuable", "max_run", "max_user_run"}) {
    for (std::string_view entry : split_words(queue.text(key), "[], ")) {
      if (entry.starts_with(each_user)) entry.remove_prefix(each_user.size());
      if (const auto cap = reported_count(entry)) least = std::min(*cap, least.value_or(*cap));
    }
  }
  return least;
}

void add_remarks(const Cluster& cluster, const Record& record, std::vector<DiscoveredQueue>& found) {
  constexpr Count small_cap = 20;
  constexpr Count last_resort_priority = -2;
  Strings& notes = found.front().notes;
  for (const std::string_view key : {"route_destinations", "max_queued", "max_user_queuable"}) {
    if (record.has(key)) notes.push_back(fmt::format("{} = {}", key, record.text(key)));
  }
  if (const auto cap = cap_on_jobs(record); cap && *cap <= small_cap && !found.front().queue.is_default) {
    for (DiscoveredQueue& each : found) each.queue.priority = last_resort_priority;
    notes.push_back(
        fmt::format("low priority: each user may have only {} in it at a time", counted(*cap, "job")));
  }
  const bool has_default = found.front().queue.default_mem_per_core || record.has("resources_default.mem") ||
                           cluster.server.has("resources_default.mem");
  if (record.has("resources_max.mem") && !has_default)
    notes.emplace_back("a job that names no memory is given the queue's maximum");
}

/// The server makes a queue such as R91 for each reservation, and removes it afterwards.
bool is_reservation(const Record& queue) {
  const std::string_view name = queue.name;
  return name.size() > 1 && contains("RSM", name.substr(0, 1)) && all_digits(name.substr(1)) &&
         queue.has("resources_available.ncpus");
}

/// The first entry that names one of `names` decides; a leading minus denies.
bool acl_admits(std::string_view acl, const Strings& names) {
  for (std::string_view entry : split_words(acl, ", ")) {
    const bool denies = entry.starts_with('-');
    if (denies || entry.starts_with('+')) entry.remove_prefix(1);
    entry = split_once(entry, '@').first;
    if (entry.empty() || entry == "*" || has(names, entry)) return !denies;
  }
  return false;
}

std::string_view why_unusable(const Record& queue, std::string_view user, const Strings& groups) {
  if (is_reservation(queue)) return "it belongs to a reservation";
  if (!queue.is_true("enabled")) return "it takes no jobs";
  if (!queue.is_true("started")) return "it starts no jobs";
  if (queue.is_true("from_route_only")) return "it takes jobs only from a routing queue";
  if (queue.is_true("acl_user_enable") && !acl_admits(queue.text("acl_users"), {std::string(user)})) {
    return "it is for other users";
  }
  if (queue.is_true("acl_group_enable") && !acl_admits(queue.text("acl_groups"), groups))
    return "it is for other groups";
  return "";
}

}  // namespace

Discovery discovery_of(const Cluster& cluster, std::string_view user, const Strings& groups) {
  Discovery discovery{.site_name = std::string(split_once(cluster.server.name, '.').first)};
  discovery.max_array_size =
      cluster.server.count(cluster.dialect.product == Product::pbs ? "max_array_size" : "max_job_array_size");
  const HostShapes hosts = hosts_of(cluster);
  for (const Record& record : cluster.queues) {
    if (const std::string_view why = why_unusable(record, user, groups); !why.empty()) {
      discovery.notes.push_back(fmt::format("queue {} is left out: {}", record.name, why));
      continue;
    }
    std::vector<DiscoveredQueue> found =
        queues_on_hosts(limits_of(cluster, record), hosts_serving(cluster, record), hosts);
    add_remarks(cluster, record, found);
    const bool is_default = found.front().queue.is_default;
    discovery.queues.insert(is_default ? discovery.queues.begin() : discovery.queues.end(), found.begin(),
                            found.end());
  }
  if (history_duration(cluster.server, cluster.dialect.product) == 0s) {
    discovery.notes.emplace_back("the server keeps no finished jobs, so rq's jobs leave their own records");
  }
  return discovery;
}

Topology topology_of(const Cluster& cluster) {
  std::vector<HostGroup> queues;
  queues.reserve(cluster.queues.size());
  for (const Record& record : cluster.queues)
    queues.push_back({.partitions = {record.name}, .hosts = hosts_serving(cluster, record)});
  return {node_groups_of(queues, hosts_of(cluster)), !cluster.server.is_true("query_other_jobs")};
}

Seconds history_duration(const Record& server, Product product) {
  if (product == Product::torque) return server.duration("keep_completed").value_or(0s);
  if (!server.is_true("job_history_enable")) return 0s;
  return server.duration("job_history_duration").value_or(14 * one_day);
}

}  // namespace rq::pbs
