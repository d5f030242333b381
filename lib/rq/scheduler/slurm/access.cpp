#include "rq/scheduler/slurm/access.hpp"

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

// Slurm ignores the list of those denied where it has a list of those allowed.
bool admits(std::string_view allowed, std::string_view denied, std::string_view name) {
  return restricts(allowed) ? names_include(allowed, name)
                            : is_absent(denied) || !names_include(denied, name);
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
  if (partition["Hidden"] == "YES") return "it is hidden";
  if (partition["ReqResv"] == "YES") return "it needs a reservation";
  if (partition["RootOnly"] == "YES" && !inventory.is_root) return "only root may use it";
  if (restricts(groups) && !inventory.is_root && !inventory.groups.empty() &&
      std::ranges::none_of(inventory.groups, is_allowed)) {
    return "it is open to none of your groups";
  }
  return submits_from_here(partition, inventory) ? "" : "it takes no jobs from this host";
}

Strings usable_qos(const Association& association, const Settings& partition) {
  Strings names = association.qos;
  std::erase_if(names, [&](const std::string& name) {
    return !admits(partition["AllowQos"], partition["DenyQos"], name);
  });
  return names;
}

// The default account if it is let in, or else another.
const Association* association_for(const Settings& partition, const Inventory& inventory) {
  const Association* found = nullptr;
  for (const Association& association : inventory.associations) {
    if (!association.partition.empty() && association.partition != partition["PartitionName"]) continue;
    if (!admits(partition["AllowAccounts"], partition["DenyAccounts"], association.account)) continue;
    if (!association.qos.empty() && usable_qos(association, partition).empty()) continue;
    if (found == nullptr || equal_ignoring_case(association.account, inventory.account)) found = &association;
  }
  return found;
}

QosLimits limits_of(std::string_view qos, const Inventory& inventory) {
  const auto found = inventory.qos.find(qos);
  return found == inventory.qos.end() ? QosLimits{} : found->second;
}

// The partition's own QOS overrides the job's, which overrides the association.
void add_association(const Association& association, const Settings& partition, const Inventory& inventory,
                     Access& access) {
  if (!inventory.account.empty() && !equal_ignoring_case(association.account, inventory.account)) {
    access.account = association.account;
    access.drawbacks.push_back(fmt::format("it is not open to your account {}", inventory.account));
  }
  const Strings usable = usable_qos(association, partition);
  std::string usual = association.default_qos;
  if (usual.empty()) usual = association.qos.size() == 1 ? association.qos.front() : "normal";
  if (!usable.empty() && !has(usable, usual)) {
    usual = access.qos =
        has(usable, partition["PartitionName"]) ? std::string(partition["PartitionName"]) : usable.front();
  }
  if (!access.limits.submitted_jobs)
    access.limits.submitted_jobs = limits_of(usual, inventory).submitted_jobs;
  if (access.limits.time) return;
  const auto time_under = [&](const std::string& qos) {
    return limits_of(qos, inventory).time.value_or(association.time.value_or(max_duration));
  };
  // A job may name any of these, so the bound is the most generous.
  Seconds longest = time_under(usual);
  for (const std::string& qos : usable) longest = std::max(longest, time_under(qos));
  if (longest < max_duration) access.limits.time = longest;
  if (time_under(usual) < std::min(longest, to_span(partition["MaxTime"]).value_or(max_duration))) {
    access.notes.push_back(fmt::format("beyond {}, a job needs another --qos than {}",
                                       format_duration(time_under(usual)), usual));
  }
}

bool is_preemptible(const Settings& partition, const Inventory& inventory) {
  const auto preempts = [](const Settings& other) { return !has({"", "OFF", "GANG"}, other["PreemptMode"]); };
  // Where all partitions are alike in this, none is the worse choice.
  return preempts(partition) && std::ranges::any_of(inventory.partitions, [&](const Settings& other) {
           return !preempts(other) || to_count(other["PriorityTier"]) > to_count(partition["PriorityTier"]);
         });
}

void add_drawbacks(const Settings& partition, const Inventory& inventory, Access& access) {
  if (partition["State"] == "DOWN") access.drawbacks.emplace_back("it is down, so its jobs only wait");
  if (is_preemptible(partition, inventory)) {
    access.drawbacks.push_back(
        fmt::format("its jobs may be pre-empted (PreemptMode={})", partition["PreemptMode"]));
  }
  if (const auto cap = access.limits.submitted_jobs) {
    (*cap <= small_submit_cap ? access.drawbacks : access.notes)
        .push_back(fmt::format("it takes at most {} from each user at a time", counted(*cap, "job")));
  }
  const std::string_view qos = partition["QoS"];
  if (!is_absent(qos) && !inventory.qos.contains(qos)) {
    const bool for_tests = to_span(partition["MaxTime"]).value_or(max_duration) <= 1h;
    (for_tests ? access.drawbacks : access.notes)
        .push_back(fmt::format("the limits of its QOS {} are not known", qos));
  }
}

}  // namespace

Access access_to(const Settings& partition, const Inventory& inventory) {
  Access access{.refusal = why_closed(partition, inventory),
                .limits = limits_of(partition["QoS"], inventory)};
  if (!access.refusal.empty()) return access;
  if (const Association* association = association_for(partition, inventory)) {
    add_association(*association, partition, inventory, access);
  } else if (!inventory.associations.empty()) {
    access.refusal = "it is open to none of your accounts and their QOS";
  } else if (!inventory.account.empty()) {
    if (!admits(partition["AllowAccounts"], partition["DenyAccounts"], inventory.account)) {
      access.refusal = "it is not open to the account " + inventory.account;
    }
  } else if (restricts(partition["AllowAccounts"])) {
    access.drawbacks.emplace_back("it is open to some accounts only, and yours are not known");
  }
  add_drawbacks(partition, inventory, access);
  return access;
}

}  // namespace rq::slurm
