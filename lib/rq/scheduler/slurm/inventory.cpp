#include "rq/scheduler/slurm/inventory.hpp"

#include <algorithm>
#include <set>

namespace rq::slurm {
namespace {

std::vector<Settings> setting_lines(std::string_view output, std::string_view first_key) {
  std::vector<Settings> lines;
  for (const std::string_view line : split_lines(output)) {
    if (split_once(line, '=').first != first_key) continue;
    Settings& settings = lines.emplace_back();
    for (const std::string_view word : split_words(line)) {
      const auto [key, value] = split_once(word, '=');
      if (!value.empty()) settings.add(key, value);
    }
  }
  return lines;
}

Strings listed_names(std::string_view list) {
  if (is_absent(list)) return {};
  const auto names = split_words(list, ",");
  return {names.begin(), names.end()};
}

Strings host_names(const Settings& partition, const Inventory& inventory) {
  if (!partition["Nodes"].empty()) return expand_hosts(text_or_empty(partition["Nodes"])).value_or(Strings{});
  Strings names;
  for (const Node* node : nodes_in(partition, inventory)) names.push_back(node->name);
  return names;
}

struct SharedHosts {
  Strings partitions;
  std::set<std::string> hosts;
  /// The total of a partition that has all of the hosts.
  std::optional<Count> cores;
};

void absorb(SharedHosts& group, SharedHosts& other) {
  const std::size_t own_size = group.hosts.size();
  const std::size_t other_size = other.hosts.size();
  group.hosts.merge(other.hosts);
  if (group.hosts.size() > own_size)
    group.cores = group.hosts.size() == other_size ? other.cores : std::nullopt;
  group.partitions.insert(group.partitions.begin(), other.partitions.begin(), other.partitions.end());
  other.partitions.clear();
}

std::optional<Count> cores_of(const SharedHosts& group, const std::vector<Node>& nodes) {
  Count cores = 0;
  std::size_t counted_nodes = 0;
  for (const Node& node : nodes) {
    if (!node.cores || !group.hosts.contains(node.name)) continue;
    cores += *node.cores;
    ++counted_nodes;
  }
  return counted_nodes == group.hosts.size() ? cores : group.cores;
}

}  // namespace

std::string_view Settings::operator[](std::string_view key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? std::string_view{} : found->second;
}

Settings read_config(std::string_view output) {
  Settings config;
  for (const std::string_view line : split_lines(output)) {
    const auto [key, value] = split_once(line, '=');
    if (key.ends_with(' ')) config.add(trim(key), trim(value));
  }
  return config;
}

std::vector<Settings> read_partitions(std::string_view output) {
  return setting_lines(output, "PartitionName");
}

std::vector<Node> read_nodes(std::string_view output) {
  std::vector<Node> nodes;
  for (const Settings& line : setting_lines(output, "NodeName")) {
    if (line["State"].starts_with("FUTURE")) continue;
    Node node{.name = std::string(line["NodeName"]),
              .cores = to_count(line[line["CPUEfctv"].empty() ? "CPUTot" : "CPUEfctv"]),
              .mem = to_bytes(line["RealMemory"], MiB),
              .gpus = gpus_in(line["Gres"]),
              .features = listed_names(line["AvailableFeatures"]),
              .partitions = listed_names(line["Partitions"])};
    const auto reserved = to_bytes(line["MemSpecLimit"], MiB);
    if (reserved && reserved < node.mem) node.mem = *node.mem - *reserved;
    nodes.push_back(std::move(node));
  }
  return nodes;
}

std::string read_sinfo(std::string_view output, std::vector<Node>& nodes) {
  std::string default_name;
  const auto partition_name = [&](std::string_view word) {
    if (!word.ends_with('*')) return std::string(word);
    return default_name = word.substr(0, word.size() - 1);
  };
  std::map<std::string_view, std::size_t> positions;
  for (const std::string_view line : split_lines(output)) {
    const auto words = split_words(line);
    if (words.size() == 4 && to_count(words[0]) && (is_absent(words[2]) || contains(words[2], ":"))) {
      nodes.push_back({.count = *to_count(words[0]),
                       .gpus = gpus_in(words[2]),
                       .partitions = {partition_name(words[1])}});
    } else if (words.size() == 8 && std::ranges::count(words[3], '/') == 3) {
      const auto [position, is_new] = positions.try_emplace(words[0], nodes.size());
      if (is_new) {
        nodes.push_back({.name = std::string(words[0]),
                         .cores = to_count(split(words[3], '/').back()),
                         .mem = to_bytes(words[2], MiB),
                         .gpus = gpus_in(words[6])});
      }
      nodes[position->second].partitions.push_back(partition_name(words[5]));
    }
  }
  return default_name;
}

std::vector<Settings> partitions_of(const std::vector<Node>& nodes, std::string_view default_name) {
  std::vector<Settings> partitions;
  std::set<std::string_view> seen;
  for (const Node& node : nodes) {
    for (const std::string& name : node.partitions) {
      if (!seen.insert(name).second) continue;
      Settings& partition = partitions.emplace_back();
      partition.add("PartitionName", name);
      if (name == default_name) partition.add("Default", "YES");
    }
  }
  return partitions;
}

std::map<std::string, QosLimits, std::less<>> read_qos(std::string_view output) {
  std::map<std::string, QosLimits, std::less<>> limits;
  for (const std::string_view line : split_lines(output)) {
    const auto cells = split(line, '|');
    if (cells.size() != split(qos_fields, ',').size()) continue;
    limits.emplace(cells[0], QosLimits{to_span(cells[1]), to_count(cells[2]), to_tres(cells[3]),
                                       to_tres(cells[4]), to_tres(cells[5])});
  }
  return limits;
}

std::vector<Association> read_associations(std::string_view output, std::string_view cluster) {
  std::vector<Association> associations;
  for (const std::string_view line : split_lines(output)) {
    const auto cells = split(line, '|');
    if (cells.size() != split(association_fields, ',').size()) continue;
    if (!cluster.empty() && !equal_ignoring_case(cells[0], cluster)) continue;
    associations.push_back({std::string(cells[1]), std::string(cells[2]), listed_names(cells[3]),
                            std::string(cells[4]), to_span(cells[5])});
  }
  return associations;
}

std::vector<const Node*> nodes_in(const Settings& partition, const Inventory& inventory) {
  auto hosts = partition["Nodes"].empty() ? std::nullopt : expand_hosts(partition["Nodes"]);
  if (hosts) std::ranges::sort(*hosts);
  std::vector<const Node*> nodes;
  for (const Node& node : inventory.nodes) {
    const bool by_name = hosts && !node.name.empty() && partition["Nodes"] != "ALL";
    if (by_name ? std::ranges::binary_search(*hosts, node.name)
                : has(node.partitions, partition["PartitionName"])) {
      nodes.push_back(&node);
    }
  }
  return nodes;
}

Topology topology_of(const Inventory& inventory) {
  std::vector<SharedHosts> groups;
  for (const Settings& partition : inventory.partitions) {
    const Strings names = host_names(partition, inventory);
    SharedHosts group{{std::string(partition["PartitionName"])},
                      {names.begin(), names.end()},
                      to_count(partition["TotalCPUs"])};
    group.hosts.erase("");
    for (SharedHosts& other : groups) {
      if (std::ranges::any_of(names, [&](const std::string& name) { return other.hosts.contains(name); }))
        absorb(group, other);
    }
    std::erase_if(groups, [](const SharedHosts& other) { return other.partitions.empty(); });
    groups.push_back(std::move(group));
  }
  Topology topology;
  for (const SharedHosts& group : groups) {
    topology.node_groups.push_back(
        {group.partitions, group.hosts.empty() ? std::nullopt : cores_of(group, inventory.nodes)});
  }
  topology.others_hidden =
      !inventory.is_root && contains(lower_case(inventory.config["PrivateData"]), "jobs");
  return topology;
}

}  // namespace rq::slurm
