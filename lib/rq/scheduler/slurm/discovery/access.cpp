#include "rq/scheduler/slurm/discovery/access.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq::slurm {
namespace {

// A cap on queued jobs up to this marks a partition for tests rather than for work.
constexpr Count small_submit_cap = 20;

bool restricts(std::string_view allowed) { return !is_absent(allowed) && allowed != "ALL"; }

bool names_include(std::string_view list, std::string_view name) {
  return std::ranges::any_of(split(list, ','),
                             [&](std::string_view item) { return equal_ignoring_case(item, name); });
}

bool submits_from_here(const Settings& partition, const Inventory& inventory) {
  if (!restricts(partition["AllocNodes"]) || inventory.host.empty()) return true;
  const auto hosts = expand_hosts(partition["AllocNodes"]);
  return !hosts || has(*hosts, inventory.host) || has(*hosts, split_once(inventory.host, '.').first);
}

std::string why_closed(const Settings& partition, const Inventory& inventory) {
  const std::string_view state = partition["State"];
  const std::string_view groups = partition["AllowGroups"];
  const auto is_allowed = [&](const std::string& group) { return names_include(groups, group); };
  if (state == "INACTIVE" || state == "DRAIN") return fmt::format("it takes no jobs (State={})", state);
  if (partition["TotalNodes"] == "0") return "it has no nodes";

  if (partition["ReqResv"] == "YES") return "it needs a reservation";
  if (partition["RootOnly"] == "YES" && !inventory.is_root) return "only root may use it";
  if (restricts(groups) && !inventory.is_root && !inventory.groups.empty() &&
      std::ranges::none_of(inventory.groups, is_allowed)) {
    return "it is open to none of your groups";
  }
  return submits_from_here(partition, inventory) ? "" : "it takes no jobs from this host";
}

// Since 23.02, a partition's lists of accounts take in their subaccounts.
bool lists_include_subaccounts(const Inventory& inventory) {
  return is_release_at_least(inventory.config, 23, 2);
}

Strings usable_qos(const Association& association, const Settings& partition, const Inventory& inventory) {
  Strings names = allowed_qos(association, inventory);
  std::erase_if(names, [&](const std::string& name) { return !admits_qos(partition, name); });
  return names;
}

// The association of the default account if the partition admits it, or else another that it admits.
const Association* association_for(const Settings& partition, const Inventory& inventory) {
  const Association* found = nullptr;
  for (const Association& association : inventory.associations) {
    if (&association != association_in(partition, association.account, inventory)) continue;
    if (admits_account(partition, association.account, inventory) != Admitted::yes) continue;
    if (!association.qos.empty() && usable_qos(association, partition, inventory).empty()) continue;
    if (found == nullptr || equal_ignoring_case(association.account, inventory.account)) found = &association;
  }
  return found;
}

// Returns the QOS that the job gets.
std::string add_association(const Association& association, const Settings& partition,
                            const Inventory& inventory, Access& access) {
  if (!inventory.account.empty() && !equal_ignoring_case(association.account, inventory.account)) {
    access.account = association.account;
    access.drawbacks.push_back(fmt::format("it is not open to your account {}", inventory.account));
  }
  const Strings usable = usable_qos(association, partition, inventory);
  std::string usual = usual_qos(association, inventory);
  if (usable.empty() || has(usable, usual)) return usual;
  access.qos =
      has(usable, partition["PartitionName"]) ? std::string(partition["PartitionName"]) : usable.front();
  return access.qos;
}

bool may_share_nodes(const Settings& one, const Settings& other) {
  const auto hosts = [](const Settings& partition) {
    return restricts(partition["Nodes"]) ? expand_hosts(partition["Nodes"]) : std::nullopt;
  };
  std::optional<Strings> own = hosts(one);
  const std::optional<Strings> others = hosts(other);
  if (!own || !others) return true;
  std::ranges::sort(*own);
  return std::ranges::any_of(*others,
                             [&](const std::string& host) { return std::ranges::binary_search(*own, host); });
}

bool is_preemptible(const Settings& partition, std::string_view qos, const Inventory& inventory) {
  const auto preempts = [](const Settings& other) { return !has({"", "OFF", "GANG"}, other["PreemptMode"]); };
  if (inventory.config["PreemptType"] == "preempt/qos" && !qos.empty()) {
    return std::ranges::any_of(inventory.qos,
                               [&](const auto& other) { return has(other.second.preempts, qos); });
  }
  const bool goes_by_tier = inventory.config["PreemptType"] == "preempt/partition_prio";
  return preempts(partition) && std::ranges::any_of(inventory.partitions, [&](const Settings& other) {
           const bool is_above = to_count(other["PriorityTier"]) > to_count(partition["PriorityTier"]);
           // Where all partitions are alike in this, none is the worse choice.
           return goes_by_tier ? is_above && may_share_nodes(partition, other) : is_above || !preempts(other);
         });
}

void add_drawbacks(const Settings& partition, const Inventory& inventory, Access& access) {
  // sbatch sends a job to the default partition in spite of all these.
  Strings& drawbacks = partition["Default"] == "YES" ? access.notes : access.drawbacks;
  if (partition["State"] == "DOWN") drawbacks.emplace_back("it is down, so its jobs only wait");
  if (access.preemptible) drawbacks.emplace_back("its jobs may be pre-empted");
  const std::string_view own_qos = partition["QoS"];
  for (const std::string_view name : {own_qos, std::string_view(access.qos)}) {
    const Qos* const qos = inventory.find_qos(name);
    const auto cap = qos != nullptr ? qos->limits.submitted_per_user : std::nullopt;
    if (!cap) continue;
    if (*cap <= small_submit_cap)
      drawbacks.push_back(fmt::format("each user may have at most {} in it at a time", counted(*cap, "job")));
    break;
  }
  if (!is_absent(own_qos) && inventory.find_qos(own_qos) == nullptr) {
    const bool for_tests = to_span(partition["MaxTime"]).value_or(max_duration) <= 1h;
    (for_tests ? drawbacks : access.notes)
        .push_back(fmt::format("the limits of its QOS {} are not known", own_qos));
  }
}

}  // namespace

Admitted admits_account(const Settings& partition, std::string_view account, const Inventory& inventory) {
  // Slurm ignores the list of those denied where it has a list of those allowed.
  const bool is_selective = restricts(partition["AllowAccounts"]);
  const std::string_view list = partition[is_selective ? "AllowAccounts" : "DenyAccounts"];
  if (is_absent(list)) return Admitted::yes;
  bool is_listed = names_include(list, account);
  if (!is_listed && lists_include_subaccounts(inventory)) {
    const auto lineage = inventory.lineage_of(account);
    is_listed = std::ranges::any_of(lineage,
                                    [&](const Association* own) { return names_include(list, own->parent); });
    const bool is_whole = !lineage.empty() && lineage.back()->parent.empty();
    if (!is_listed && !is_whole && is_selective) return Admitted::unknown;
  }
  return is_listed == is_selective ? Admitted::yes : Admitted::no;
}

bool admits_qos(const Settings& partition, std::string_view qos) {
  if (restricts(partition["AllowQos"])) return names_include(partition["AllowQos"], qos);
  return is_absent(partition["DenyQos"]) || !names_include(partition["DenyQos"], qos);
}

const Association* association_in(const Settings& partition, std::string_view account,
                                  const Inventory& inventory) {
  const Association* general = nullptr;
  for (const Association& association : inventory.associations) {
    if (association.account != account) continue;
    if (association.partition == partition["PartitionName"]) return &association;
    if (association.partition.empty()) general = &association;
  }
  return general;
}

Strings allowed_qos(const Association& association, const Inventory& inventory) {
  Strings names = association.qos;
  if (inventory.enforces("qos")) return names;
  for (const auto& [name, qos] : inventory.qos) {
    if (!has(names, name)) names.push_back(name);
  }
  return names;
}

std::string usual_qos(const Association& association, const Inventory& inventory) {
  if (!association.default_qos.empty()) return association.default_qos;
  if (association.qos.size() == 1) return association.qos.front();
  const auto root = inventory.lineage_of("root");
  return root.empty() || root.front()->default_qos.empty() ? "normal" : root.front()->default_qos;
}

Access access_to(const Settings& partition, const Inventory& inventory) {
  Access access{.refusal = why_closed(partition, inventory)};
  if (!access.refusal.empty()) return access;
  std::string qos;
  if (const Association* association = association_for(partition, inventory)) {
    qos = add_association(*association, partition, inventory, access);
  } else if (!inventory.associations.empty()) {
    access.refusal = "it is open to none of your accounts and their QOS";
    access.lacks_account = true;
  } else if (!inventory.account.empty()) {
    if (admits_account(partition, inventory.account, inventory) != Admitted::yes) {
      access.refusal = "it is not open to the account " + inventory.account;
    }
  } else if (restricts(partition["AllowAccounts"]) && partition["Default"] != "YES") {
    access.drawbacks.emplace_back("it is open to some accounts only, and yours are not known");
  }
  access.preemptible = is_preemptible(partition, qos, inventory);
  add_drawbacks(partition, inventory, access);
  return access;
}

}  // namespace rq::slurm
