// Which of Slurm's limits hold for one choice of partition, account and QOS.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "rq/profile/policy.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"

namespace rq::slurm {

struct Choice {
  const Settings* partition = nullptr;
  /// Both names are empty where the user's associations are not known.
  std::string account;
  std::string qos;
  /// Null if the account has none for the partition.
  const Association* association = nullptr;

  Terms terms() const { return {(*partition)["PartitionName"], account, qos}; }
};

/// A policy or a submit cap that has no scope yet.
struct SiteRule {
  /// The part of a Choice that the rule comes from.
  enum class Owner { nobody, partition, account, qos };

  Policy policy;
  Owner owner = Owner::nobody;
  /// If this is set, `policy` has only a name.
  std::optional<Count> submit_cap;

  auto operator<=>(const SiteRule&) const = default;
};

/// Whether Slurm refuses a job that breaks a partition's own limits, rather than leaving it to wait.
bool enforces_partition_limits(const Inventory& inventory);

/// The rule that keeps jobs with this choice out of the partition, if there is one.
std::optional<SiteRule> closing_rule(const Choice& choice, const Inventory& inventory);

/// The partition's own limits, and those of the two QOS and the association that nothing overrides.
std::vector<SiteRule> limits_in_force(const Choice& choice, const Inventory& inventory);

}  // namespace rq::slurm
