#include "rq/scheduler/pbs/snapshot.hpp"

#include <algorithm>

#include "rq/scheduler/pbs/nodes.hpp"
#include "rq/scheduler/pbs/routes.hpp"

namespace rq::pbs {
namespace {

/// `qstat -f` prints a few kilobytes for each job.
constexpr Count most_jobs_listed = 1000;

// From "Transit:0 Queued:12 Held:1 ...".
std::optional<Count> jobs_in_state(const Record& record, std::string_view state) {
  for (const std::string_view entry : split_words(record.text("state_count"))) {
    if (split_once(entry, ':').first == state) return reported_count(split_once(entry, ':').second);
  }
  return std::nullopt;
}

// Torque lists the cores that each job has, as in "0-8/12.server,9,11/13.server".
Count cores_in_use(const Record& node) {
  Count cores = 0;
  for (const std::string_view entry : split_words(node.text("jobs"), ", ")) {
    const auto [low, high] = split_once(split_once(entry, '/').first, '-');
    const Count first = reported_count(low).value_or(0);
    cores += std::max(reported_count(high).value_or(first), first) - first + 1;
  }
  return cores;
}

NodeAmounts assigned_on(const Record& node, const JobDialect& dialect) {
  if (dialect.product == Product::torque) {
    const std::string_view gpus = node.text("gpu_status");
    return {.cores = cores_in_use(node),
            .gpus = std::ranges::count_if(split(gpus, ';'), [](std::string_view entry) {
              return entry.starts_with("gpu_state=") && entry != "gpu_state=Unallocated";
            })};
  }
  return {node.count("resources_assigned.ncpus").value_or(0),
          node.size("resources_assigned.mem").value_or(Bytes{}),
          node.count("resources_assigned." + dialect.gpu_resource).value_or(0)};
}

// A routing queue has the nodes of its destinations.
Strings queues_served(const Record& node, const Cluster& cluster) {
  Strings names;
  for (const Record& queue : cluster.queues) {
    const auto runs_there = [&](const Record* end) {
      return end->is_true("started") && node_serves(node, *end);
    };
    if (std::ranges::none_of(destinations(cluster, queue), runs_there)) continue;
    names.push_back(queue.name);
    if (queue.name == cluster.server.text("default_queue")) names.emplace_back();
  }
  return names;
}

// pbs_rstat does not indent its attributes, and folds long lines as qstat does.
std::map<std::string, NodeReservation> reservations_by_node(std::string_view output, Instant now) {
  const std::string unfolded = replace_all(output, "\n\t", "");
  std::vector<Record> records;
  for (const std::string_view line : split_lines(unfolded)) {
    if (line.starts_with("Resv ID: "))
      records.push_back({.name = std::string(trim(split_once(line, ':').second))});
    const auto [key, value] = split_once(line, '=');
    if (!records.empty()) records.back().add(std::string(trim(key)), value);
  }
  std::map<std::string, NodeReservation> by_node;
  for (const Record& record : records) {
    const auto start = record.instant({"reserve_start"});
    const Instant end = record.instant({"reserve_end"}).value_or(distant_future);
    if (!start || end <= now) continue;
    for (const std::string_view chunk : split_words(record.text("resv_nodes"), "()+")) {
      NodeReservation& first = by_node[std::string(split_once(chunk, ':').first)];
      first = std::min(first, {*start, end, record.name.starts_with('M')});
    }
  }
  return by_node;
}

}  // namespace

ClusterSnapshot snapshot_of(const Cluster& cluster, std::string_view reservations, Instant now) {
  auto reserved = reservations_by_node(reservations, now);
  const bool is_torque = cluster.dialect.product == Product::torque;
  std::map<std::string, ClusterSnapshot::Node> hosts;
  for (const Record& record : cluster.nodes) {
    const NodeShape shape = shape_of(record, cluster.dialect);
    Strings queues = shape.cores > 0 ? queues_served(record, cluster) : Strings{};
    if (queues.empty()) continue;
    const auto [entry, is_new] = hosts.try_emplace(host_of(record));
    ClusterSnapshot::Node& host = entry->second;
    if (is_new) {
      // Torque books neither memory nor, unless it watches them, GPUs.
      host = {{.partitions = std::move(queues),
               .counts_mem = !is_torque && shape.mem,
               .counts_gpus = !is_torque || shape.gpus == 0 || record.has("gpu_status")},
              false};
    }
    const NodeAmounts size{*shape.cores, shape.mem.value_or(Bytes{}), shape.gpus};
    host.kind.size = host.kind.size + size;
    host.kind.reservation = std::min(host.kind.reservation, reserved[record.name]);
    host.in_service = host.in_service || is_in_service(record);
    if (record.text("state") == "free") host.free = host.free + (size - assigned_on(record, cluster.dialect));
    host.kind.size.mem = std::min(host.kind.size.mem, max_bytes);
    host.free.mem = std::clamp(host.free.mem, Bytes{}, max_bytes);
  }
  ClusterSnapshot snapshot;
  for (auto& [name, host] : hosts) snapshot.nodes.push_back(std::move(host));
  return snapshot;
}

bool has_short_listing(const Cluster& cluster) {
  Count jobs = 0;
  for (const char* state : {"Queued", "Held", "Waiting", "Running"})
    jobs += jobs_in_state(cluster.server, state).value_or(0);
  return jobs <= most_jobs_listed && cluster.server.is_true("query_other_jobs");
}

void add_queued_counts(ClusterSnapshot& snapshot, const Cluster& cluster) {
  for (const Record& queue : cluster.queues) {
    const auto queued = jobs_in_state(queue, "Queued");
    snapshot.others_hidden = snapshot.others_hidden || !queued;
    if (queued > 0) snapshot.waiting.push_back({{.partitions = {queue.name}, .each = {.cores = 1}}, *queued});
  }
}

}  // namespace rq::pbs
