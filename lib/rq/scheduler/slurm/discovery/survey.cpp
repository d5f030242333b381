#include "rq/scheduler/slurm/discovery/survey.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"

namespace rq::slurm {
namespace {

// The output of a source that discovery can do without.
std::string optional_output(const SchedulerCommands& commands, Strings argv, std::string_view subject,
                            Strings& notes) {
  os::CommandResult result = commands.query(std::move(argv));
  if (result.ok()) return std::move(result.out);
  notes.push_back(fmt::format("could not learn {}: {}", subject, result.describe()));
  return "";
}

enum class Hidden { left_out, included };

Inventory survey_hardware(const SchedulerCommands& commands, Hidden hidden, Strings& notes) {
  const Strings show =
      concat(hidden == Hidden::included ? Strings{"scontrol", "-a"} : Strings{"scontrol"}, {"-o", "show"});
  Inventory inventory{.host = os::host_name(), .is_root = os::user_id() == 0};
  const os::CommandResult partitions = commands.query(concat(show, {"partition"}));
  // Asking a controller that is down or stalled anything more would only take as long again.
  if (partitions.end == os::CommandResult::End::timed_out || contains(partitions.err, "Unable to contact") ||
      contains(partitions.err, "timed out")) {
    SchedulerCommands::fail(partitions);
  }
  if (partitions.ok()) inventory.partitions = read_partitions(partitions.out);
  inventory.nodes =
      read_nodes(optional_output(commands, concat(show, {"nodes"}), "the nodes from scontrol", notes));
  std::string default_name;
  if (inventory.nodes.empty()) {
    const Strings argv{"sinfo", "-h", "-N", "-O", std::string(sinfo_fields)};
    default_name =
        read_sinfo(optional_output(commands, argv, "the nodes from sinfo", notes), inventory.nodes);
  }
  if (inventory.partitions.empty()) {
    inventory.partitions = partitions_of(inventory.nodes, default_name);
    if (inventory.partitions.empty() && !partitions.ok()) SchedulerCommands::fail(partitions);
    if (inventory.partitions.empty()) throw UnreachableError("scontrol and sinfo show no partitions");
    notes.emplace_back(
        "scontrol shows no partitions, so their time limits and who may use them are not known");
  }
  inventory.config =
      read_config(optional_output(commands, {"scontrol", "show", "config"}, "the cluster's settings", notes));
  return inventory;
}

void survey_user(const SchedulerCommands& commands, const SiteSettings& site, Inventory& inventory,
                 Strings& notes) {
  if (std::ranges::any_of(inventory.partitions,
                          [](const Settings& entry) { return !has({"", "ALL"}, entry["AllowGroups"]); })) {
    inventory.groups = os::group_names(site.command_timeout);
  }
  inventory.account = site.account;
  if (!inventory.has_accounting()) return;
  const auto show = [&](const Strings& what, std::string_view fields, std::string_view subject) {
    const Strings argv = concat({"sacctmgr", "-nP", "show"}, what);
    return optional_output(commands, concat(argv, {fmt::format("format={}", fields)}), subject, notes);
  };
  inventory.qos = read_qos(show({"qos"}, qos_fields, "QOS limits and your accounts"));
  if (inventory.qos.empty()) return;
  inventory.associations =
      read_associations(show({"assoc", "user=" + os::login_name()}, association_fields, "your accounts"),
                        inventory.config["ClusterName"]);
  // The associations without a user are the accounts themselves.
  inventory.accounts =
      read_associations(show({"assoc", "user="}, association_fields, "the parents of your accounts"),
                        inventory.config["ClusterName"]);
  if (!inventory.account.empty()) return;
  const std::string account =
      show({"user", "name=" + os::login_name()}, "DefaultAccount", "your default account");
  if (const auto lines = split_lines(account); !lines.empty()) inventory.account = trim(lines.back());
}

}  // namespace

Discovery discover_cluster(const SchedulerCommands& commands, const SiteSettings& site) {
  Strings notes;
  Inventory inventory = survey_hardware(commands, Hidden::included, notes);
  survey_user(commands, site, inventory, notes);
  Discovery discovery = discovery_of(inventory);
  discovery.notes.insert(discovery.notes.end(), notes.begin(), notes.end());
  return discovery;
}

Topology survey_topology(const SchedulerCommands& commands) {
  Strings notes;
  // A hidden partition often spans all nodes, which would make them one group.
  const Inventory inventory = survey_hardware(commands, Hidden::left_out, notes);
  if (inventory.config.empty())
    throw UnreachableError(notes.empty() ? "scontrol show config printed no settings" : join(notes, "; "));
  return topology_of(inventory);
}

}  // namespace rq::slurm
