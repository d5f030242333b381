// A cluster as scontrol, sinfo and sacctmgr describe it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/slurm/values.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// `Key=Value` settings. A key that is missing reads as empty.
class Settings {
 public:
  std::string_view operator[](std::string_view key) const { return value_of(values_, key); }
  /// The first value for a key stays, since free text comes late on a line.
  void add(std::string_view key, std::string_view value) { values_.emplace(key, value); }
  bool empty() const { return values_.empty(); }

 private:
  NamedValues values_;
};

struct Node {
  std::string name;
  /// How many nodes this stands for, where the source does not name them.
  Count count = 1;
  std::optional<Count> cores;
  std::optional<Bytes> mem;
  std::vector<Gpus> gpus;
  Strings features;
  Strings partitions;
};

struct QosLimits {
  std::optional<Seconds> time;
  std::optional<Count> submitted_jobs;
  Tres most_per_job;
  Tres most_per_node;
  Tres least_per_job;
};

/// One account that the user may charge.
struct Association {
  std::string account;
  /// Empty for all partitions.
  std::string partition;
  Strings qos;
  std::string default_qos;
  std::optional<Seconds> time;
};

/// Whatever could be learned; a source that failed leaves its part empty.
struct Inventory {
  Settings config;
  std::vector<Settings> partitions;
  std::vector<Node> nodes;
  std::map<std::string, QosLimits, std::less<>> qos;
  std::vector<Association> associations;
  /// The account that a job is charged to unless it names one.
  std::string account;
  Strings groups;
  std::string host;
  bool is_root = false;
};

/// `scontrol show config`.
Settings read_config(std::string_view output);
/// `scontrol -o show partition`.
std::vector<Settings> read_partitions(std::string_view output);
/// `scontrol -o show nodes`.
std::vector<Node> read_nodes(std::string_view output);

inline constexpr std::string_view sinfo_fields =
    "NodeList: ,AllocMem: ,Memory: ,CPUsState: ,StateLong: ,Partition: ,Gres: ,GresUsed:";
/// Sets the nodes from `sinfo -N` with sinfo_fields, or from its summary of Nodes, Partition, Gres and
/// GresUsed. Returns the default partition's name.
std::string read_sinfo(std::string_view output, std::vector<Node>& nodes);

/// Partitions of which nothing is known but which nodes are in them.
std::vector<Settings> partitions_of(const std::vector<Node>& nodes, std::string_view default_name);

inline constexpr std::string_view qos_fields = "Name,MaxWall,MaxSubmitPU,MaxTRES,MaxTRESPerNode,MinTRES";
std::map<std::string, QosLimits, std::less<>> read_qos(std::string_view output);

inline constexpr std::string_view association_fields = "Cluster,Account,Partition,QOS,DefaultQOS,MaxWall";
/// Those of `cluster`, or all if it is empty.
std::vector<Association> read_associations(std::string_view output, std::string_view cluster);

/// The known nodes of a partition.
std::vector<const Node*> nodes_in(const Settings& partition, const Inventory& inventory);

/// The queues that the inventory offers this user.
Discovery discovery_of(const Inventory& inventory);
Topology topology_of(const Inventory& inventory);

}  // namespace rq::slurm
