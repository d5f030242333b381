#include "rq/scheduler/slurm/discovery/limits_in_force.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include "rq/scheduler/slurm/discovery/access.hpp"

namespace rq::slurm {
namespace {

using Owner = SiteRule::Owner;

// A QOS or an association whose limits bear on the job.
struct LimitHolder {
  const AccountingLimits* limits = nullptr;
  std::string title;
  Owner owner = Owner::nobody;
  bool is_qos = false;
  /// A parent account, of which only the limits on a group count. The others are inherited.
  bool is_above = false;
  /// Its amounts are percentages of the cluster or the partition.
  bool is_relative = false;
  double factor = 1;
};

enum class Extent { most_in_all, most_per_node, least_in_all };

struct TresKind {
  const char* name;
  TresLimits AccountingLimits::* amounts;
  Extent extent;
};

// A limit on what runs at once bounds a job's totals too, since a job that alone exceeds it can never run.
constexpr std::array<TresKind, 6> tres_kinds{{
    {"MaxTRES", &AccountingLimits::per_job, Extent::most_in_all},
    {"MaxTRESPerNode", &AccountingLimits::per_node, Extent::most_per_node},
    {"MaxTRESPerUser", &AccountingLimits::per_user, Extent::most_in_all},
    {"MaxTRESPerAccount", &AccountingLimits::per_account, Extent::most_in_all},
    {"GrpTRES", &AccountingLimits::group, Extent::most_in_all},
    {"MinTRES", &AccountingLimits::least, Extent::least_in_all},
}};

bool has_flag(const Qos* qos, std::string_view flag) { return qos != nullptr && has(qos->flags, flag); }

// In Slurm's order: the first that sets a limit overrides the rest, even if it allows more.
std::vector<LimitHolder> holders_for(const Choice& choice, const Inventory& inventory) {
  std::array<std::pair<std::string_view, Owner>, 2> names{
      {{(*choice.partition)["QoS"], Owner::partition}, {choice.qos, Owner::qos}}};
  if (has_flag(inventory.find_qos(choice.qos), "OverPartQOS")) std::swap(names[0], names[1]);
  std::vector<LimitHolder> holders;
  std::optional<double> factor;
  for (const auto& [name, owner] : names) {
    const Qos* const qos = inventory.find_qos(name);
    if (qos == nullptr) continue;
    if (!factor && qos->limit_factor > 0) factor = qos->limit_factor;
    holders.push_back(
        {.limits = &qos->limits,
         .title = fmt::format("the {}QOS {}", owner == Owner::partition ? "partition's " : "", name),
         .owner = owner,
         .is_qos = true,
         .is_relative = has_flag(qos, "Relative")});
  }
  if (choice.association == nullptr) return holders;
  const auto add = [&](const Association& association, std::string title) {
    holders.push_back({.limits = &association.limits,
                       .title = std::move(title),
                       .owner = Owner::account,
                       .is_above = &association != choice.association,
                       .factor = factor.value_or(1)});
  };
  const std::string& partition = choice.association->partition;
  add(*choice.association, fmt::format("your association with the account {}{}", choice.account,
                                       partition.empty() ? "" : " in " + partition));
  for (const Association* account : inventory.lineage_of(choice.account))
    add(*account, "the account " + account->account);
  return holders;
}

void set_bound(Policy& policy, Extent extent, std::string_view resource, Count amount) {
  const auto set = [&](auto& total, auto& per_node, auto value) {
    (extent == Extent::most_per_node ? per_node
     : extent == Extent::most_in_all ? total.max
                                     : total.min) = value;
  };
  if (resource == "mem") return set(policy.total_mem, policy.max_mem, MiB * std::max<Count>(amount, 1));
  amount = std::min(amount, max_count);
  if (resource == "cpu") return set(policy.total_cores, policy.max_cores, amount);
  if (resource != "node") return set(policy.total_gpus, policy.max_gpus, amount);
  if (extent != Extent::most_per_node)
    (extent == Extent::most_in_all ? policy.nodes.max : policy.nodes.min) = amount;
}

SiteRule rule_of(const LimitHolder& holder, std::string_view limit) {
  return {.policy = {.name = fmt::format("{} of {}", limit, holder.title)}, .owner = holder.owner};
}

void add_tres_rules(const TresKind& kind, const std::vector<LimitHolder>& holders,
                    std::vector<SiteRule>& rules) {
  std::set<std::string> overridden;
  for (const LimitHolder& holder : holders) {
    if (holder.is_above && kind.amounts != &AccountingLimits::group) break;
    const double factor = kind.extent == Extent::most_in_all ? holder.factor : 1;
    std::map<std::string, SiteRule> by_gpu_type;
    for (const auto& [resource, amount] : holder.limits->*kind.amounts) {
      if (overridden.contains(resource)) continue;
      if (holder.is_qos) overridden.insert(resource);
      if (holder.is_relative) continue;
      const std::string type(split_once(resource, ':').second);
      Policy& policy = by_gpu_type.try_emplace(type, rule_of(holder, kind.name)).first->second.policy;
      policy.gpu_type = type;
      const double scaled =
          std::min(static_cast<double>(amount) * factor, static_cast<double>(max_bytes.in(MiB)));
      set_bound(policy, kind.extent, resource, static_cast<Count>(scaled));
    }
    for (auto& [type, rule] : by_gpu_type) rules.push_back(std::move(rule));
  }
}

void add_wall_rule(const std::vector<LimitHolder>& holders, std::vector<SiteRule>& rules) {
  for (const LimitHolder& holder : holders) {
    if (holder.is_above || !holder.limits->wall) continue;
    rules.emplace_back(rule_of(holder, "MaxWall")).policy.max_time =
        std::clamp<Seconds>(*holder.limits->wall, 1s, max_duration);
    return;
  }
}

void add_submit_caps(const Choice& choice, const std::vector<LimitHolder>& holders,
                     std::vector<SiteRule>& rules) {
  bool qos_caps_user = false;
  bool qos_caps_account = false;
  bool qos_caps_group = false;
  for (const LimitHolder& holder : holders) {
    const AccountingLimits& limits = *holder.limits;
    const auto add = [&](std::string_view name, std::optional<Count> cap) {
      if (cap) rules.emplace_back(rule_of(holder, name)).submit_cap = cap;
      return cap.has_value();
    };
    if (!qos_caps_group) qos_caps_group = add("GrpSubmitJobs", limits.submitted_by_group) && holder.is_qos;
    if (!holder.is_qos) {
      if (!holder.is_above && !qos_caps_user && !qos_caps_account)
        add("MaxSubmitJobs", limits.submitted_per_user);
      continue;
    }
    qos_caps_user = qos_caps_user || add("MaxSubmitJobsPerUser", limits.submitted_per_user);
    // Each account has this cap to itself, and the name keeps them apart.
    qos_caps_account = qos_caps_account || add(fmt::format("MaxSubmitJobsPerAccount for {}", choice.account),
                                               limits.submitted_per_account);
  }
}

// Where Slurm checks these at submission, the queue's bounds say all that is needed.
void add_partition_rules(const Choice& choice, const Inventory& inventory, std::vector<SiteRule>& rules) {
  const Settings& partition = *choice.partition;
  const Qos* const qos = inventory.find_qos(choice.qos);
  const bool is_checked = enforces_partition_limits(inventory);
  const auto add = [&](Policy policy) { rules.push_back({std::move(policy), Owner::partition}); };
  const auto add_unless_lifted = [&](const char* flag, const char* key, Policy policy) {
    if (has_flag(qos, flag)) {
      rules.push_back(
          {{.name = fmt::format("the flag {} of the QOS {}", flag, choice.qos), .lifts = {key}}, Owner::qos});
    } else if (!is_checked && (qos != nullptr || !inventory.has_accounting()) &&
               (policy.max_time || policy.nodes != Bounds<Count>{})) {
      add(std::move(policy));
    }
  };
  const auto time = to_span(partition["MaxTime"]);
  const auto least_nodes = to_count(partition["MinNodes"]);
  add_unless_lifted("PartitionTimeLimit", "max_time",
                    {.name = "MaxTime of the partition",
                     .max_time = time > 0s && time <= max_duration ? time : std::nullopt});
  add_unless_lifted("PartitionMaxNodes", "max_nodes",
                    {.name = "MaxNodes of the partition", .nodes = {.max = to_count(partition["MaxNodes"])}});
  add_unless_lifted(
      "PartitionMinNodes", "min_nodes",
      {.name = "MinNodes of the partition", .nodes = {.min = least_nodes > 1 ? least_nodes : std::nullopt}});
  if (const auto mem = to_bytes(partition["MaxMemPerNode"], MiB); mem > Bytes{} && !is_checked)
    add({.name = "MaxMemPerNode of the partition", .max_mem = mem});
  const auto nodes = to_count(partition["TotalNodes"]);
  if (nodes && (!is_checked || has_flag(qos, "PartitionMaxNodes"))) {
    add({.name = "the size of the partition",
         .checked = is_checked,
         .nodes = {.max = nodes},
         .total_cores = {.max = to_count(partition["TotalCPUs"])}});
  }
}

}  // namespace

bool enforces_partition_limits(const Inventory& inventory) {
  return inventory.config["EnforcePartLimits"] != "NO";
}

std::optional<SiteRule> closing_rule(const Choice& choice, const Inventory& inventory) {
  const Settings& partition = *choice.partition;
  const auto closed_by = [&](std::string name, bool checked) {
    return SiteRule{{.name = std::move(name), .checked = checked, .closed = true}, Owner::partition};
  };
  const auto closed_by_list = [&](std::string_view listed) {
    const std::string_view allowed = partition[fmt::format("Allow{}", listed)];
    // A submit filter may yet move the job.
    return closed_by(
        fmt::format("{}{} of the partition", is_absent(allowed) || allowed == "ALL" ? "Deny" : "Allow",
                    listed),
        enforces_partition_limits(inventory) || !is_absent(inventory.config["JobSubmitPlugins"]));
  };
  if (choice.account.empty()) return std::nullopt;
  if (choice.association == nullptr && inventory.enforces("associations"))
    return closed_by("the lack of an association for the account in the partition", true);
  if (admits_account(partition, choice.account, inventory) == Admitted::no) return closed_by_list("Accounts");
  if (!admits_qos(partition, choice.qos)) return closed_by_list("Qos");
  return std::nullopt;
}

std::vector<SiteRule> limits_in_force(const Choice& choice, const Inventory& inventory) {
  std::vector<SiteRule> rules;
  // A QOS that is not known may override any of the others' limits.
  const std::string_view partition_qos = (*choice.partition)["QoS"];
  if (inventory.enforces("limits") &&
      (is_absent(partition_qos) || inventory.find_qos(partition_qos) != nullptr)) {
    const std::vector<LimitHolder> holders = holders_for(choice, inventory);
    for (const TresKind& kind : tres_kinds) add_tres_rules(kind, holders, rules);
    add_wall_rule(holders, rules);
    const bool denies = has_flag(inventory.find_qos(partition_qos), "DenyOnLimit") ||
                        has_flag(inventory.find_qos(choice.qos), "DenyOnLimit");
    for (SiteRule& rule : rules) rule.policy.checked = denies;
    add_submit_caps(choice, holders, rules);
  }
  add_partition_rules(choice, inventory, rules);
  return rules;
}

}  // namespace rq::slurm
