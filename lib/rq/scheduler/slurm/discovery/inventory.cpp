#include "rq/scheduler/slurm/discovery/inventory.hpp"

#include <algorithm>
#include <set>

#include "rq/scheduler/common/hosts.hpp"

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

Strings listed_names(std::string_view list) { return is_absent(list) ? Strings{} : word_list(list, ","); }

TresLimits tres_limits(std::string_view list) {
  TresLimits limits;
  for (const std::string_view item : split_words(list, ",")) {
    const auto [key, value] = split_once(item, '=');
    if (key == "mem") {
      if (const auto mem = to_bytes(value, MiB)) limits["mem"] = mem->in(MiB);
    } else if (key == "cpu" || key == "node" || key == "gres/gpu" || key.starts_with("gres/gpu:")) {
      if (const auto count = to_count(value)) limits[std::string(key)] = *count;
    }
  }
  return limits;
}

// The fields of a QOS and of an association begin alike.
AccountingLimits common_limits(const std::vector<std::string_view>& cells) {
  return {to_span(cells[1]),     tres_limits(cells[2]), tres_limits(cells[3]),
          tres_limits(cells[4]), to_count(cells[5]),    to_count(cells[6])};
}

// A site may configure a node's CPUs as its physical cores, whatever threads those have.
Count threads_counted(const Settings& node) {
  const Count threads = to_count(node["ThreadsPerCore"]).value_or(1);
  const Count physical =
      capped_product(to_count(node["Sockets"]).value_or(0), to_count(node["CoresPerSocket"]).value_or(0));
  return threads > 1 && to_count(node["CPUTot"]) == capped_product(physical, threads) ? threads : 1;
}

std::set<std::string> hosts_of(const Settings& partition, const Inventory& inventory) {
  const Strings listed = expand_hosts(text_or_empty(partition["Nodes"])).value_or(Strings{});
  std::set<std::string> names(listed.begin(), listed.end());
  if (partition["Nodes"].empty()) {
    for (const Node* node : nodes_in(partition, inventory)) names.insert(node->name);
  }
  names.erase("");
  return names;
}

// Where not all of its nodes are known, the total of a partition that has all of its hosts stands in.
std::optional<Count> cores_of(const HostGroup& group, const Inventory& inventory) {
  if (group.hosts.empty()) return std::nullopt;
  Count cores = 0;
  std::size_t counted_nodes = 0;
  for (const Node& node : inventory.nodes) {
    if (!node.cores || !group.hosts.contains(node.name)) continue;
    cores += *node.cores;
    ++counted_nodes;
  }
  if (counted_nodes == group.hosts.size()) return cores;
  std::optional<Count> total;
  for (const Settings& partition : inventory.partitions) {
    if (hosts_of(partition, inventory) == group.hosts) total = to_count(partition["TotalCPUs"]);
  }
  return total;
}

}  // namespace

const Qos* Inventory::find_qos(std::string_view name) const {
  const auto found = qos.find(name);
  return found == qos.end() ? nullptr : &found->second;
}

std::vector<const Association*> Inventory::lineage_of(std::string_view name) const {
  std::vector<const Association*> lineage;
  while (!name.empty() && lineage.size() < accounts.size()) {
    const auto found = std::ranges::find(accounts, name, &Association::account);
    if (found == accounts.end()) break;
    lineage.push_back(&*found);
    name = found->parent;
  }
  return lineage;
}

bool Inventory::has_accounting() const {
  const std::string_view type = config["AccountingStorageType"];
  return !contains(type, "none") && type != "(null)";
}

bool Inventory::enforces(std::string_view what) const {
  return has(word_list(config["AccountingStorageEnforce"], ","), what);
}

Settings read_config(std::string_view output) {
  Settings config;
  for (const std::string_view line : split_lines(output)) {
    const auto [key, value] = split_once(line, '=');
    if (key.ends_with(' ')) config.add(trim(key), trim(value));
  }
  return config;
}

bool is_release_at_least(const Settings& config, int year, int month) {
  const auto [its_year, rest] = split_once(config["SLURM_VERSION"], '.');
  return to_integer(its_year) == year ? to_integer(split_once(rest, '.').first) >= month
                                      : to_integer(its_year) > year;
}

bool hides_other_jobs(const Settings& config) { return contains(lower_case(config["PrivateData"]), "jobs"); }

std::vector<Settings> read_partitions(std::string_view output) {
  return setting_lines(output, "PartitionName");
}

std::vector<Node> read_nodes(std::string_view output) {
  std::vector<Node> nodes;
  for (const Settings& line : setting_lines(output, "NodeName")) {
    if (line["State"].starts_with("FUTURE")) continue;
    Node node{.name = std::string(line["NodeName"]),
              .cores = to_count(line[line["CPUEfctv"].empty() ? "CPUTot" : "CPUEfctv"]),
              .threads_per_core = threads_counted(line),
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

std::map<std::string, Qos, std::less<>> read_qos(std::string_view output) {
  std::map<std::string, Qos, std::less<>> all;
  for (const std::string_view line : split_lines(output)) {
    const auto cells = split(line, '|');
    if (cells.size() != split(qos_fields, ',').size()) continue;
    Qos qos{common_limits(cells), listed_names(cells[11]), to_real(cells[12]), listed_names(cells[13])};
    qos.limits.per_user = tres_limits(cells[7]);
    qos.limits.per_account = tres_limits(cells[8]);
    qos.limits.least = tres_limits(cells[9]);
    qos.limits.submitted_per_account = to_count(cells[10]);
    all.emplace(cells[0], std::move(qos));
  }
  return all;
}

std::vector<Association> read_associations(std::string_view output, std::string_view cluster) {
  std::vector<Association> associations;
  for (const std::string_view line : split_lines(output)) {
    const auto cells = split(line, '|');
    if (cells.size() != split(association_fields, ',').size()) continue;
    if (!cluster.empty() && !equal_ignoring_case(cells[7], cluster)) continue;
    associations.push_back({std::string(cells[0]), std::string(cells[8]), std::string(cells[9]),
                            listed_names(cells[10]), std::string(cells[11]), common_limits(cells)});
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
  std::vector<HostGroup> groups;
  for (const Settings& partition : inventory.partitions)
    add_host_group(groups, {{std::string(partition["PartitionName"])}, hosts_of(partition, inventory)});
  Topology topology;
  for (const HostGroup& group : groups)
    topology.node_groups.push_back({group.partitions, cores_of(group, inventory)});
  topology.others_hidden = !inventory.is_root && hides_other_jobs(inventory.config);
  return topology;
}

}  // namespace rq::slurm
