#include "rq/scheduler/gridengine/cell.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/scheduler/common/hosts.hpp"
#include "rq/scheduler/common/node_shapes.hpp"

namespace rq::gridengine {
namespace {

/// "8:0:0,[node1=1:0:0],[@big=48:0:0]" for one host. Host groups are not expanded.
std::string_view value_on(const Settings& queue, std::string_view key, std::string_view host) {
  const std::string_view value = value_of(queue, key);
  const std::size_t own = value.find(fmt::format("[{}=", host));
  if (own == std::string_view::npos) return value.substr(0, value.find(",["));
  return split_once(value.substr(own + host.size() + 2), ']').first;
}

std::string preferred_environment(const AllocationRules& rules, const Strings& wanted,
                                  std::string_view usual) {
  std::string best;
  for (const auto& [name, rule] : rules) {
    if (!has(wanted, rule)) continue;
    if (name == usual) return name;
    if (best.empty() || (contains(name, usual) && !contains(best, usual))) best = name;
  }
  return best;
}

void find_memory_resource(Dialect& dialect, const std::map<std::string, Complex>& complexes) {
  for (const char* name : {"h_vmem", "m_mem_free", "mem_free", "virtual_free", "mem", "memory", "mem_req",
                           "h_rss", "h_data", "s_vmem"}) {
    const auto found = complexes.find(name);
    if (found == complexes.end() || !found->second.consumable) continue;
    dialect.memory_resource = name;
    dialect.memory_per_slot = found->second.per_slot;
    return;
  }
}

/// Queues that share a host share its slots.
Count slots_of(const Host& host, Count queue_slots) {
  const Count limit = to_integer(value_of(host.capacity, "slots")).value_or(max_count);
  return std::clamp(limit, Count{0}, queue_slots);
}

NodeShape shape_of(const Host& host, const Settings& queue, Count queue_slots, const Dialect& dialect) {
  Resources capacity = host.capacity;
  add_resources(capacity, value_on(queue, "complex_values", host.name));
  NodeShape shape{.gpus = std::clamp(
                      to_integer(split_once(value_of(capacity, dialect.gpu_resource), '(').first).value_or(0),
                      Count{0}, max_count),
                  .cores = slots_of(host, queue_slots),
                  .mem = to_memory(value_of(capacity, dialect.memory_resource)),
                  .time = to_time(value_on(queue, "h_rt", host.name))};
  // The measured total is rounded down, since a job cannot have all of it.
  if (!shape.mem && host.mem)
    shape.mem = *host.mem < GiB ? *host.mem : GiB * (host.mem->count() / GiB.count());
  return shape;
}

class QueueFinder {
 public:
  QueueFinder(const CellConfiguration& cell, const Dialect& dialect)
      : cell_(cell), dialect_(dialect), usable_(cell.usable.begin(), cell.usable.end()) {}

  void add(const Settings& settings, Discovery& discovery) const {
    const std::string name(value_of(settings, "qname"));
    ShapeCounts shapes;
    for (const Host& host : cell_.hosts) {
      const auto slots = host.queue_slots.find(name);
      if (slots == host.queue_slots.end() || !usable_.contains(name + "@" + host.name)) continue;
      ++shapes[shape_of(host, settings, slots->second, dialect_)];
    }
    const bool takes_batch = contains(value_of(settings, "qtype"), "BATCH");
    if (shapes.empty() || (!takes_batch && offered_by(settings, cell_.rules).empty())) {
      discovery.notes.push_back(
          fmt::format("left out {}: it has no host on which you may run batch jobs", name));
      return;
    }
    // Grid Engine picks the host, so a shape that fits inside another adds nothing.
    Count added = 0;
    for (const auto& [shape, hosts] : largest_shapes(merge_like_shapes(shapes))) {
      if (shape.cores == 0) continue;
      DiscoveredQueue found = queue_for(settings, shape, hosts);
      found.queue.name = ++added == 1 ? name : fmt::format("{}_{}", name, added);
      found.queue.partition = name;
      discovery.queues.push_back(std::move(found));
    }
  }

 private:
  DiscoveredQueue queue_for(const Settings& settings, const NodeShape& shape, Count hosts) const {
    DiscoveredQueue found{.notes = {counted(hosts, "host") + " of this shape"}};
    Queue& queue = found.queue;
    shape.set_bounds_of(queue);
    const auto slot_limit = to_memory(value_on(settings, dialect_.memory_resource, ""));
    if (slot_limit > Bytes{} && dialect_.memory_per_slot) queue.mem_per_core = slot_limit;
    const auto memory = cell_.complexes.find(dialect_.memory_resource);
    if (memory != cell_.complexes.end() && memory->second.consumable && memory->second.per_slot) {
      const auto usual = to_memory(memory->second.default_request);
      if (usual > Bytes{}) queue.default_mem_per_core = usual;
    }

    const AllocationRules offered = offered_by(settings, cell_.rules);
    const bool has_fixed_rule =
        std::ranges::any_of(offered, [](const auto& rule) { return all_digits(rule.second); });
    if (offered.contains(dialect_.multi_node_pe) || has_fixed_rule) queue.nodes.max = hosts;
    if (offered.contains(dialect_.single_node_pe)) return found;
    if (const std::string own = single_node_environment(offered); !own.empty()) {
      queue.directives = {"-pe " + own};
      queue.nodes.max = 1;
    } else if (queue.nodes.max == 1 && !offered.contains(dialect_.multi_node_pe)) {
      queue.cores.max = 1;
      found.notes.emplace_back("it has no parallel environment, so each job gets one slot");
    }
    return found;
  }

  const CellConfiguration& cell_;
  const Dialect& dialect_;
  std::set<std::string> usable_;
};

}  // namespace

std::vector<Settings> parse_objects(std::string_view text) {
  const std::string unfolded = replace_all(text, "\\\n", "");
  std::vector<Settings> objects;
  std::string_view first_key;
  for (const std::string_view line : split_lines(unfolded)) {
    const auto words = split_words(line);
    if (words.size() < 2) continue;
    if (objects.empty()) first_key = words[0];
    if (words[0] == first_key) objects.emplace_back();
    const std::string value = join(std::span(words).subspan(1), " ");
    objects.back()[std::string(words[0])] = replace_all(value, ", ", ",");
  }
  return objects;
}

std::map<std::string, Complex> parse_complexes(std::string_view text) {
  std::map<std::string, Complex> complexes;
  for (const std::string_view line : split_lines(text)) {
    // name, shortcut, type, relation, requestable, consumable, default
    const auto words = split_words(line);
    if (words.size() < 7 || line.starts_with('#') || words[4] == "NO") continue;
    complexes[std::string(words[0])] = {words[5] != "NO", words[5] == "YES", std::string(words[6])};
  }
  return complexes;
}

void find_gpu_resource(Dialect& dialect, const std::map<std::string, Complex>& complexes) {
  for (const auto& [name, complex] : complexes) {
    if (!complex.consumable || !is_gpu_resource(name, dialect)) continue;
    dialect.gpu_resource = name;
    dialect.gpus_per_slot = complex.per_slot;
    return;
  }
}

AllocationRules offered_by(const Settings& queue, AllocationRules rules) {
  const auto names = split_words(value_of(queue, "pe_list"), " ,[]=");
  std::erase_if(rules, [&](const auto& rule) { return std::ranges::find(names, rule.first) == names.end(); });
  return rules;
}

std::string single_node_environment(const AllocationRules& rules) {
  return preferred_environment(rules, {"$pe_slots"}, "smp");
}

std::string spreading_environment(const AllocationRules& rules) {
  AllocationRules for_users = rules;
  // It comes with every installation, for qmake.
  for_users.erase("make");
  return preferred_environment(for_users, {"$fill_up", "$round_robin"}, "mpi");
}

std::string environment_with(const AllocationRules& rules, Count slots_per_node) {
  return preferred_environment(rules, {std::to_string(slots_per_node)}, "mpi");
}

Discovery discover_queues(const CellConfiguration& cell) {
  AllocationRules offered;
  for (const Settings& queue : cell.queues) offered.merge(offered_by(queue, cell.rules));
  Dialect dialect{.single_node_pe = single_node_environment(offered),
                  .multi_node_pe = spreading_environment(offered)};
  find_memory_resource(dialect, cell.complexes);
  find_gpu_resource(dialect, cell.complexes);

  Discovery discovery;
  discovery.dialect = {{"memory_resource", dialect.memory_resource},
                       {"memory_per", dialect.memory_per_slot ? "slot" : "job"},
                       {"gpu_resource", dialect.gpu_resource},
                       {"single_node_pe", dialect.single_node_pe},
                       {"multi_node_pe", dialect.multi_node_pe}};
  if (!dialect.gpu_resource.empty()) discovery.dialect["gpus_per"] = dialect.gpus_per_slot ? "slot" : "job";
  std::erase_if(discovery.dialect, [](const auto& entry) { return entry.second.empty(); });

  std::vector<Settings> queues = cell.queues;
  std::ranges::stable_sort(queues, {},
                           [](const Settings& queue) { return to_integer(value_on(queue, "seq_no", "")); });
  const QueueFinder finder(cell, dialect);
  for (const Settings& queue : queues) finder.add(queue, discovery);
  return discovery;
}

Topology topology_of(const std::vector<Host>& hosts) {
  std::map<std::string, std::set<std::string>> hosts_by_queue;
  HostShapes shapes;
  for (const Host& host : hosts) {
    Count all_slots = 0;
    Count most_slots = 0;
    for (const auto& [queue, slots] : host.queue_slots) {
      hosts_by_queue[queue].insert(host.name);
      all_slots += slots;
      most_slots = std::max(most_slots, slots);
    }
    shapes[host.name].cores = slots_of(host, host.capacity.contains("slots") ? all_slots : most_slots);
  }
  std::vector<HostGroup> queues;
  queues.reserve(hosts_by_queue.size());
  for (auto& [name, names] : hosts_by_queue)
    queues.push_back({.partitions = {name}, .hosts = std::move(names)});
  return {node_groups_of(queues, shapes)};
}

}  // namespace rq::gridengine
