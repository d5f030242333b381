#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/scheduler/common/node_shapes.hpp"
#include "rq/scheduler/slurm/discovery/access.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "rq/scheduler/slurm/discovery/site_rules.hpp"

namespace rq::slurm {
namespace {

// A queue's priority is the sum of those that apply to it.
constexpr Count large_memory_priority = -1;
constexpr Count gpu_priority = -2;
constexpr Count gpu_slice_priority = -1;
constexpr Count last_resort_priority = -4;

using NodesByShape = std::map<NodeShape, std::vector<const Node*>>;

template <typename T>
void lower_to(std::optional<T>& bound, const std::optional<T>& limit) {
  if (limit && *limit > T{} && (!bound || *limit < *bound)) bound = limit;
}

// A node with several types of GPU has a shape for each, and one for all of them together.
NodesByShape shapes_of(const std::vector<const Node*>& nodes, const Settings& partition) {
  NodesByShape shapes;
  for (const Node* node : nodes) {
    NodeShape shape{.cores = node->cores, .mem = node->mem};
    lower_to(shape.cores, to_count(partition["MaxCPUsPerNode"]));
    lower_to(shape.mem, to_bytes(partition["MaxMemPerNode"], MiB));
    std::map<std::string, Count> by_type;
    Count total = 0;
    for (const Gpus& gpus : node->gpus) {
      if (gpus.count > 0) by_type[gpus.type] += gpus.count;
      total += gpus.count;
    }
    if (by_type.size() != 1) by_type[""] = total;
    for (const auto& [type, count] : by_type) {
      shape.gpu_type = type;
      shape.gpus = count;
      shapes[shape].push_back(node);
    }
  }
  return shapes;
}

// Stands in for nodes that are not known: the partition's totals, shared evenly.
Node average_node(const Settings& partition) {
  const Tres total = to_tres(partition["TRES"]);
  Node node{.count = std::max<Count>(to_count(partition["TotalNodes"]).value_or(1), 1)};
  if (const auto cores = to_count(partition["TotalCPUs"]))
    node.cores = std::max<Count>(*cores / node.count, 1);
  if (total.mem) node.mem = MiB * (total.mem->in(MiB) / node.count);
  for (const std::string_view item : split(partition["TRES"], ',')) {
    if (!item.starts_with("gres/gpu:")) continue;
    for (const Gpus& gpus : gpus_in(item)) node.gpus.push_back({gpus.type, gpus.count / node.count});
  }
  if (node.gpus.empty() && total.gpus) node.gpus.push_back({.count = *total.gpus / node.count});
  return node;
}

// Memory is weighed by the megabyte, unless its weight names another unit.
std::optional<double> gigabyte_weight(std::string_view text) {
  const bool has_unit = !text.empty() && is_letter(text.back());
  const auto unit = has_unit ? to_bytes(fmt::format("1{}", text.back())) : MiB;
  const auto weight = to_real(text.substr(0, text.size() - (has_unit ? 1 : 0)));
  if (!unit || !weight) return std::nullopt;
  return *weight * static_cast<double>(GiB.count()) / static_cast<double>(unit->count());
}

ChargeRates charge_rates(const Settings& partition, const Settings& config, const std::string& gpu_type) {
  const std::string weights = lower_case(text_or_empty(partition["TRESBillingWeights"]));
  if (weights.empty()) return {};
  const auto weight = [&](const std::string& key) { return to_real(tres_value(weights, key)).value_or(0); };
  return {.core = weight("cpu"),
          .mem_gb = gigabyte_weight(tres_value(weights, "mem")).value_or(0),
          .gpu = weight("gres/gpu") + weight("gres/gpu:" + lower_case(gpu_type)),
          .use_max = contains(config["PriorityFlags"], "MAX_TRES")};
}

// The partition's setting per CPU, or the cluster's unless the partition has one per node.
std::optional<Bytes> per_core_setting(std::string_view stem, const Settings& partition,
                                      const Settings& config) {
  const std::string per_core = fmt::format("{}PerCPU", stem);
  const bool has_own = !partition[per_core].empty() || !is_absent(partition[fmt::format("{}PerNode", stem)]);
  const auto bytes = to_bytes((has_own ? partition : config)[per_core], MiB);
  return bytes > Bytes{} ? bytes : std::nullopt;
}

Queue partition_queue(const Settings& partition, const Inventory& inventory, const Access& access) {
  const Settings& config = inventory.config;
  Queue queue{.name = std::string(partition["PartitionName"]), .partition = queue.name};
  queue.priority = access.drawbacks.empty() ? 0 : last_resort_priority;
  queue.is_default = partition["Default"] == "YES";
  queue.preemptible = access.preemptible;
  // If the user's groups are not known, a partition for some groups may well be closed to them.
  const bool may_be_closed =
      !has({"", "ALL"}, partition["AllowGroups"]) && inventory.groups.empty() && !inventory.is_root;
  queue.hidden = !queue.is_default && (partition["Hidden"] == "YES" || may_be_closed);
  queue.account = access.account;
  queue.qos = access.qos;
  lower_to(queue.time.max, to_span(partition["MaxTime"]));
  lower_to(queue.default_time, to_span(partition["DefaultTime"]));
  // Slurm does not lower the default time to fit a QOS.
  if (queue.default_time) lower_to(queue.default_time, queue.time.max);
  lower_to(queue.time.max, longest_time_in(partition, inventory));
  if (const auto least = to_count(partition["MinNodes"]); least > 1) queue.nodes.min = least;
  queue.mem_per_core = per_core_setting("MaxMem", partition, config);
  queue.default_mem_per_core = per_core_setting("DefMem", partition, config);
  for (const Settings* settings : {&config, &partition}) {
    if (const auto cores = to_count(tres_value((*settings)["JobDefaults"], "DefCpuPerGPU")); cores > 0)
      queue.default_cores_per_gpu = cores;
  }
  queue.whole_node = partition["OverSubscribe"] == "EXCLUSIVE" ||
                     has({"NODE", "TOPO"}, partition["Exclusive"]) || config["SelectType"] == "select/linear";
  return queue;
}

bool gives_whole_cores(const Settings& partition, const Settings& config) {
  const std::string_view own = partition["SelectTypeParameters"];
  return contains_any(lower_case(is_absent(own) ? config["SelectTypeParameters"] : own),
                      {"cr_core", "cr_socket"});
}

// Each set of features that a node has, unless another node has all of those and more.
Strings feature_sets(const std::vector<const Node*>& nodes) {
  std::set<std::set<std::string>> sets;
  for (const Node* node : nodes) sets.emplace(node->features.begin(), node->features.end());
  Strings joined;
  for (const auto& set : sets) {
    const auto has_more = [&](const auto& other) {
      return other != set && std::ranges::includes(other, set);
    };
    if (!set.empty() && std::ranges::none_of(sets, has_more)) joined.push_back(join(set, "&"));
  }
  return joined;
}

void apply_shape(const NodeShape& shape, const NodesByShape& shapes, Queue& queue) {
  shape.set_bounds_of(queue);
  queue.tags = shapes.at(shape).front()->features;
  // Smaller jobs may use the smaller nodes too, so those count, and must have a feature for it to be a tag.
  std::set<const Node*> usable;
  std::vector<const Node*> covered;
  for (const auto& [other, nodes] : shapes) {
    if (other.offers_gpus_of(shape)) usable.insert(nodes.begin(), nodes.end());
    if (!shape.covers(other)) continue;
    covered.insert(covered.end(), nodes.begin(), nodes.end());
    queue.has_smaller_nodes = queue.has_smaller_nodes || other.cores != shape.cores ||
                              other.mem != shape.mem || other.gpus != shape.gpus;
  }
  queue.threads_per_core = covered.front()->threads_per_core;
  for (const Node* node : covered) {
    std::erase_if(queue.tags, [&](const std::string& tag) { return !has(node->features, tag); });
    queue.threads_per_core = std::min(queue.threads_per_core, node->threads_per_core);
  }
  queue.features = feature_sets(covered);
  // A single set of features that the tags already list adds nothing.
  if (queue.features.size() == 1 && split(queue.features.front(), '&').size() == queue.tags.size())
    queue.features.clear();
  Count count = 0;
  for (const Node* node : usable) count += node->count;
  queue.nodes.max = std::clamp<Count>(count, 1, max_count);
}

std::string shape_suffix(const NodeShape& shape, const ShapeCounts& all) {
  const auto alike = std::ranges::count_if(all, [&](const auto& entry) {
    const NodeShape& other = entry.first;
    return other.gpu_type == shape.gpu_type && (other.gpus > 0) == (shape.gpus > 0);
  });
  std::string suffix;
  if (all.size() > 1 && shape.gpus > 0) suffix = "-" + (shape.gpu_type.empty() ? "gpu" : shape.gpu_type);
  if (alike == 1) return suffix;
  if (shape.gpus > 0) suffix += fmt::format("-x{}", shape.gpus);
  if (shape.cores) suffix += fmt::format("-{}c", *shape.cores);
  return shape.mem ? fmt::format("{}-{}g", suffix, shape.mem->in(GiB)) : suffix;
}

void add_partition(const Settings& partition, const Inventory& inventory, Discovery& discovery) {
  const Access access = access_to(partition, inventory);
  if (!access.refusal.empty()) {
    discovery.notes.push_back(fmt::format("left out {}: {}", partition["PartitionName"], access.refusal));
    return;
  }
  DiscoveredQueue base{partition_queue(partition, inventory, access), access.notes};
  for (const std::string& drawback : access.drawbacks) base.notes.push_back("low priority: " + drawback);
  const Node average = average_node(partition);
  std::vector<const Node*> nodes = nodes_in(partition, inventory);
  if (nodes.empty()) {
    nodes = {&average};
    base.notes.emplace_back(
        "its nodes are not known, so the sizes are the partition's totals divided by its number of nodes");
  }
  const NodesByShape shapes = shapes_of(nodes, partition);
  // A node's memory is configured and not measured, so like nodes have equal shapes.
  ShapeCounts counts;
  for (const auto& [shape, alike] : shapes) counts[shape] = std::ssize(alike);
  const ShapeCounts largest =
      largest_shapes(counts, base.queue.whole_node ? AlsoNeeds::equal_cores : AlsoNeeds::nothing);
  for (const auto& [shape, count] : largest) {
    DiscoveredQueue found = base;
    Queue& queue = found.queue;
    queue.name += shape_suffix(shape, largest);
    apply_shape(shape, shapes, queue);
    lower_to(queue.nodes.max, to_count(partition["MaxNodes"]));
    if (!gives_whole_cores(partition, inventory.config)) queue.threads_per_core = 1;
    if (nodes.front() == &average) {
      queue.has_smaller_nodes = average.count > 1;
      if (std::ranges::any_of(inventory.nodes, [](const Node& node) { return !node.features.empty(); }))
        queue.features = {"*"};
    }
    queue.charge = charge_rates(partition, inventory.config, shape.gpu_type);
    if (!shape.cores || !shape.mem) {
      queue.whole_node = false;
      found.notes.emplace_back("the cores and memory of its nodes are not known");
    }
    if (queue.nodes.min <= queue.nodes.max) discovery.queues.push_back(std::move(found));
  }
}

// The node without GPUs that has the median amount of memory, if any is known.
std::optional<Node> ordinary_node(const Inventory& inventory) {
  std::vector<Node> nodes = inventory.nodes;
  if (nodes.empty()) {
    for (const Settings& partition : inventory.partitions) nodes.push_back(average_node(partition));
  }
  std::erase_if(nodes, [](const Node& node) { return !node.gpus.empty() || !node.mem || node.cores < 1; });
  std::ranges::sort(nodes, {}, &Node::mem);
  Count all = 0;
  for (const Node& node : nodes) all += node.count;
  Count so_far = 0;
  for (const Node& node : nodes) {
    so_far += node.count;
    if (so_far * 2 >= all) return node;
  }
  return std::nullopt;
}

// A node that is merely larger in every way is no special resource.
bool has_large_memory(const Queue& queue, const Node& ordinary) {
  if (!queue.mem.max || queue.cores.max < 1 || *queue.mem.max < *ordinary.mem * 2) return false;
  return queue.mem.max->count() / *queue.cores.max > ordinary.mem->count() / *ordinary.cores / 2 * 3;
}

// The types of MIG slices end like "1g.5gb".
bool has_gpu_slices(const Queue& queue) {
  return !queue.gpu_types.empty() && glob_matches("*[0-9]g[._][0-9]*gb*", queue.gpu_types.front());
}

// Special nodes often cost less per core, or give more memory for it, which would draw all work to them.
void spare_special_nodes(std::vector<DiscoveredQueue>& queues, const Inventory& inventory) {
  const std::optional<Node> ordinary = ordinary_node(inventory);
  const bool all_have_gpus = std::ranges::all_of(
      queues, [](const DiscoveredQueue& found) { return found.queue.hidden || found.queue.gpus.max > 0; });
  for (DiscoveredQueue& found : queues) {
    Queue& queue = found.queue;
    const auto spare = [&](Count priority, std::string_view jobs) {
      queue.priority += priority;
      found.notes.push_back(fmt::format("lower priority, so that {} go elsewhere if they can", jobs));
    };
    const auto has_whole_gpus = [&](const DiscoveredQueue& other) {
      return other.queue.gpus.max > 0 && !has_gpu_slices(other.queue) &&
             (other.queue.is_default || !queue.is_default);
    };
    if (has_gpu_slices(queue) && std::ranges::any_of(queues, has_whole_gpus))
      spare(gpu_slice_priority, "jobs that name no GPU type");
    if (queue.is_default) continue;
    if (queue.gpus.max > 0 && !all_have_gpus) spare(gpu_priority, "jobs without GPUs");
    if (queue.gpus.max == 0 && ordinary && has_large_memory(queue, *ordinary))
      spare(large_memory_priority, "jobs that need less memory");
  }
}

}  // namespace

Discovery discovery_of(const Inventory& inventory) {
  Discovery discovery{.site_name = text_or_empty(inventory.config["ClusterName"])};
  if (const auto size = to_count(inventory.config["MaxArraySize"]))
    discovery.max_array_size = std::max<Count>(*size, 1);
  lower_to(discovery.max_array_size,
           to_count(tres_value(inventory.config["SchedulerParameters"], "max_array_tasks")));
  for (const bool is_default : {true, false}) {
    for (const Settings& partition : inventory.partitions) {
      if ((partition["Default"] == "YES") == is_default) add_partition(partition, inventory, discovery);
    }
  }
  spare_special_nodes(discovery.queues, inventory);
  add_site_rules(inventory, discovery);
  make_names_unique(discovery.queues);
  return discovery;
}

}  // namespace rq::slurm
