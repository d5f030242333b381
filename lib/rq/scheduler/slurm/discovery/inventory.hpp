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
  /// How many of `cores` make a physical one.
  Count threads_per_core = 1;
  std::optional<Bytes> mem;
  std::vector<Gpus> gpus;
  Strings features;
  Strings partitions;
};

/// By Slurm's name for the resource: "cpu", "mem" (in megabytes), "node", "gres/gpu" or "gres/gpu:TYPE".
using TresLimits = std::map<std::string, Count>;

/// The limits of a QOS or of an association. An association has only some of them.
struct AccountingLimits {
  std::optional<Seconds> wall;
  TresLimits per_job;
  TresLimits per_node;
  TresLimits group;
  std::optional<Count> submitted_per_user;
  std::optional<Count> submitted_by_group;
  TresLimits per_user;
  TresLimits per_account;
  TresLimits least;
  std::optional<Count> submitted_per_account;
};

struct Qos {
  AccountingLimits limits;
  Strings flags;
  /// It multiplies the association's limits on resources.
  std::optional<double> limit_factor;
  /// The QOS whose jobs it may pre-empt.
  Strings preempts;
};

/// An account itself, or the user's right to charge one. sacctmgr shows it with the limits that it inherits,
/// except those on a group.
struct Association {
  std::string account;
  /// Only for an account itself.
  std::string parent;
  /// Empty for all partitions.
  std::string partition;
  Strings qos;
  std::string default_qos;
  AccountingLimits limits;
};

/// Whatever could be learned; a source that failed leaves its part empty.
struct Inventory {
  Settings config;
  std::vector<Settings> partitions;
  std::vector<Node> nodes;
  std::map<std::string, Qos, std::less<>> qos;
  /// The user's own associations.
  std::vector<Association> associations;
  std::vector<Association> accounts;
  /// The account that a job is charged to unless it names one.
  std::string account;
  Strings groups;
  std::string host;
  bool is_root = false;

  /// Null for one that is not known.
  const Qos* find_qos(std::string_view name) const;
  /// The account and those above it, as far as they are known.
  std::vector<const Association*> lineage_of(std::string_view name) const;
  bool has_accounting() const;
  /// Whether AccountingStorageEnforce has "associations", "limits" or "qos".
  bool enforces(std::string_view what) const;
};

/// `scontrol show config`.
Settings read_config(std::string_view output);
/// Whether that is the config of Slurm `year`.`month` or later. False if it gives no version.
bool is_release_at_least(const Settings& config, int year, int month);
/// Whether PrivateData keeps other people's jobs from an ordinary user.
bool hides_other_jobs(const Settings& config);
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

inline constexpr std::string_view qos_fields =
    "Name,MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxSubmitPU,GrpSubmit,"
    "MaxTRESPU,MaxTRESPA,MinTRES,MaxSubmitPA,Flags,LimitFactor,Preempt";
std::map<std::string, Qos, std::less<>> read_qos(std::string_view output);

inline constexpr std::string_view association_fields =
    "Account,MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxSubmit,GrpSubmit,Cluster,ParentName,Partition,QOS,"
    "DefaultQOS";
/// Those of `cluster`, or all if it is empty.
std::vector<Association> read_associations(std::string_view output, std::string_view cluster);

/// The known nodes of a partition.
std::vector<const Node*> nodes_in(const Settings& partition, const Inventory& inventory);

/// The queues that the inventory offers this user.
Discovery discovery_of(const Inventory& inventory);
Topology topology_of(const Inventory& inventory);

}  // namespace rq::slurm
