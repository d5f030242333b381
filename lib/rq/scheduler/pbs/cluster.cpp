#include "rq/scheduler/pbs/cluster.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/hosts.hpp"

namespace rq::pbs {
namespace {

const Record* queue_named(const Cluster& cluster, std::string_view name) {
  const auto found = std::ranges::find(cluster.queues, split_once(name, '@').first, &Record::name);
  return found == cluster.queues.end() ? nullptr : &*found;
}

/// The queues in which a job that is sent to `queue` can run: itself, or the ends of its routes.
std::vector<const Record*> destinations(const Cluster& cluster, const Record& queue) {
  std::vector<const Record*> reached{&queue};
  for (std::size_t at = 0; at < reached.size(); ++at) {
    for (const std::string_view name : split_words(reached[at]->text("route_destinations"), ", ")) {
      const Record* const next = queue_named(cluster, name);
      if (next != nullptr && next->is_true("enabled") && std::ranges::count(reached, next) == 0)
        reached.push_back(next);
    }
  }
  std::erase_if(reached,
                [](const Record* each) { return equal_ignoring_case(each->text("queue_type"), "route"); });
  return reached;
}

bool lists(std::string_view list, std::string_view item) {
  return std::ranges::any_of(split_words(list, ", "),
                             [&](auto each) { return equal_ignoring_case(each, item); });
}

/// Sites tie nodes to a queue by a node's `queue`, or by properties that the queue adds to each request.
bool node_serves(const Record& node, const Record& queue) {
  if (queue.is_true("hasnodes") ? node.text("queue") != queue.name
                                : node.has("queue") && node.text("queue") != queue.name) {
    return false;
  }
  const std::string_view needed = queue.text("resources_default.neednodes");
  if (!needed.empty() && !is_digit(needed.front()) && !lists(node.text("properties"), needed)) return false;
  return std::ranges::all_of(queue.attributes, [&](const auto& attribute) {
    const auto [group, resource] = split_once(attribute.first, '.');
    const std::string_view wanted = trim(attribute.second);
    if (group != "default_chunk" || wanted.empty() || is_digit(wanted.front())) return true;
    const std::string_view offered = node.text(fmt::format("resources_available.{}", resource));
    return lists(offered.empty() ? "False" : offered, wanted);
  });
}

std::string host_of(const Record& node) {
  return std::string(node.has("resources_available.host") ? node.text("resources_available.host")
                                                          : node.name);
}

bool is_in_service(const Record& node) {
  return !contains_any(node.text("state"), {"down", "offline", "nknown"});
}

NodeShape shape_of(const Record& node, const JobDialect& dialect) {
  if (dialect.product == Product::pbs) {
    return {.gpus = node.count("resources_available." + dialect.gpu_resource).value_or(0),
            .cores = node.count("resources_available.ncpus"),
            .mem = node.size("resources_available.mem")};
  }
  NodeShape shape{.gpus = node.count("gpus").value_or(0), .cores = node.count("np")};
  for (const std::string_view entry : split(node.text("status"), ',')) {
    if (entry.starts_with("physmem=")) shape.mem = to_size(split_once(entry, '=').second);
  }
  return shape;
}

/// A host may be split into several virtual nodes.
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

QueueOnHosts limits_of(const Cluster& cluster, const Record& record) {
  const bool torque = cluster.dialect.product == Product::torque;
  QueueOnHosts limits{.queue = {.name = record.name, .partition = record.name}};
  Queue& queue = limits.queue;
  queue.time = {record.duration("resources_min.walltime"),
                maximum(cluster, record, "walltime", &Record::duration)};
  queue.nodes.max = maximum(cluster, record, "nodect", &Record::count);
  if (record.count("resources_min.nodect") > 1) queue.nodes.min = record.count("resources_min.nodect");
  queue.default_time = record.duration("resources_default.walltime");
  if (!queue.default_time) queue.default_time = cluster.server.duration("resources_default.walltime");
  if (torque) queue.default_mem_per_core = record.size("resources_default.pmem");
  if (!torque) queue.default_mem_per_core = implied_request(cluster, record.name).mem_per_core;
  limits.total_cores = maximum(cluster, record, torque ? "procct" : "ncpus", &Record::count);
  limits.total_mem = maximum(cluster, record, "mem", &Record::size);
  limits.total_gpus = maximum(cluster, record, cluster.dialect.gpu_resource, &Record::count);
  for (const Record* each : destinations(cluster, record)) {
    for (const Record& node : cluster.nodes) {
      if (node_serves(node, *each)) limits.hosts.insert(host_of(node));
    }
  }
  return limits;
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
    std::vector<DiscoveredQueue> found = shaped_queues(limits_of(cluster, record), hosts);
    for (const std::string_view key : {"route_destinations", "max_queued", "max_user_queuable"}) {
      if (record.has(key)) found.front().notes.push_back(fmt::format("{} = {}", key, record.text(key)));
    }
    const bool is_default = record.name == cluster.server.text("default_queue");
    discovery.queues.insert(is_default ? discovery.queues.begin() : discovery.queues.end(), found.begin(),
                            found.end());
  }
  if (history_duration(cluster.server, cluster.dialect.product) == 0s) {
    discovery.notes.emplace_back("the server keeps no finished jobs, so rq's jobs leave their own records");
  }
  return discovery;
}

Topology topology_of(const Cluster& cluster) {
  std::vector<QueueOnHosts> queues;
  queues.reserve(cluster.queues.size());
  for (const Record& record : cluster.queues) queues.push_back(limits_of(cluster, record));
  return {node_groups_of(queues, hosts_of(cluster)), !cluster.server.is_true("query_other_jobs")};
}

Seconds history_duration(const Record& server, Product product) {
  if (product == Product::torque) return server.duration("keep_completed").value_or(0s);
  if (!server.is_true("job_history_enable")) return 0s;
  return server.duration("job_history_duration").value_or(14 * one_day);
}

ImpliedRequest implied_request(const Cluster& cluster, std::string_view queue) {
  ImpliedRequest implied;
  const Record& server = cluster.server;
  const Record* const first = queue_named(cluster, queue.empty() ? server.text("default_queue") : queue);
  if (first == nullptr) return implied;
  for (const Record* each : destinations(cluster, *first)) {
    const auto either_has = [&](const std::string& key) { return each->has(key) || server.has(key); };
    const auto takes_maximum = [&](const std::string& resource) {
      return either_has("resources_max." + resource) && !either_has("resources_default." + resource) &&
             !either_has("default_chunk." + resource);
    };
    implied.state_no_gpus = implied.state_no_gpus || takes_maximum(cluster.dialect.gpu_resource);
    const auto most = maximum(cluster, *each, "mem", &Record::size);
    if (!most || !takes_maximum("mem")) continue;
    const Count cores = maximum(cluster, *each, "ncpus", &Record::count).value_or(0);
    const Bytes share = cores > 0 ? MiB * std::max<Count>(most->count() / cores / MiB.count(), 1) : GiB;
    implied.mem_per_core = std::min(share, implied.mem_per_core.value_or(share));
    implied.most_mem = std::max(most, implied.most_mem);
  }
  return implied;
}

}  // namespace rq::pbs
