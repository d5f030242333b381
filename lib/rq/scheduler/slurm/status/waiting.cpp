#include "rq/scheduler/slurm/status/waiting.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

struct KnownReason {
  std::string_view start;
  WaitCause::Kind kind;
  std::string_view words;
};

constexpr auto known_reasons = [] {
  using enum WaitCause::Kind;
  return std::to_array<KnownReason>({
      {"Resources", ordinary, "free cores, memory or GPUs"},
      {"Priority", ordinary, "jobs that are ahead in the queue"},
      {"Nodes required for job", ordinary, "nodes that are busy, down or kept for others"},
      {"DependencyNeverSatisfied", broken_dependency},
      {"Dependency", ordinary, "the jobs named in --dependency"},
      {"BeginTime", ordinary, "the time set by --begin or a requeue"},
      {"JobArrayTaskLimit", ordinary, "room under the array's throttle"},
      {"Licenses", ordinary, "a free licence"},
      {"Reservation", ordinary, "the reservation to begin or have room"},
      {"Prolog", ordinary, "the nodes to be set up"},
      {"Cleaning", ordinary, "the last run to be cleared away"},
      {"PartitionDown", ordinary, "the partition to be opened"},
      {"PartitionInactive", ordinary, "the partition to be opened"},
      {"NodeDown", nodes_away, "nodes that are down"},
      {"ReqNodeNotAvail", nodes_away, "nodes that are down, drained or reserved"},
      {"PartitionTimeLimit", impossible, "more time than the partition allows"},
      {"PartitionNodeLimit", limit, "the partition's limit on nodes"},
      {"PartitionConfig", impossible, "more than the partition has"},
      {"MaxMemPerLimit", impossible, "more memory than the partition allows"},
      {"BadConstraints", impossible, "nodes that the partition does not have"},
      {"InvalidAccount", impossible, "an account that you may not use"},
      {"AccountNotAllowed", impossible, "an account that the partition does not take"},
      {"InvalidQOS", impossible, "a QOS that you may not use"},
      {"QOSNotAllowed", impossible, "a QOS that the partition does not take"},
      {"JobHeldAdmin", staff_hold},
      {"JobHoldMaxRequeue", staff_hold},
      {"JobHeldUser", ordinary},
  });
}();

// The names are built from parts, as in QOSMaxCpuPerUserLimit and AssocGrpBillingMinutes.
WaitCause explain_limit(std::string_view reason) {
  const std::string name = lower_case(reason);
  constexpr auto resources =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"cpu", "cores"},
                                                                    {"mem", "memory"},
                                                                    {"node", "nodes"},
                                                                    {"gres", "GPUs or the like"},
                                                                    {"billing", "billed units"},
                                                                    {"wall", "time"},
                                                                    {"time", "time"},
                                                                    {"jobs", "jobs"},
                                                                    {"joblimit", "jobs"},
                                                                    {"license", "licences"}});
  const auto* const found =
      std::ranges::find_if(resources, [&](const auto& entry) { return contains(name, entry.first); });
  const std::string_view what = found != resources.end() ? found->second : "resources";
  const std::string_view owner = name.starts_with("assoc") ? "the account" : "the QOS";
  using enum WaitCause::Kind;
  if (name.starts_with("qosmin"))
    return {impossible, fmt::format("less than {}'s minimum of {}", owner, what)};
  if (contains(name, "minutes") && contains(name, "perjob"))
    return {impossible, fmt::format("{} for longer than {} allows one job", what, owner)};
  if (contains_any(name, {"perjob", "pernode"}))
    return {impossible, fmt::format("more {} than {} allows one job", what, owner)};
  if (!contains(name, "run") && contains_any(name, {"minutes", "grpwall"}))
    return {allocation, fmt::format("{}'s hours", owner)};
  const char* const scope = contains(name, "peruser")  ? " for each user"
                            : contains(name, "peracc") ? " for each account"
                                                       : "";
  return {what == "jobs" ? ordinary : limit,
          fmt::format("{}'s limit on {}{}", owner,
                      contains(name, "run") ? "the remaining hours of running jobs" : what, scope)};
}

}  // namespace

WaitCause explain_wait(std::string_view reason) {
  if (reason.empty()) return {WaitCause::Kind::ordinary, "its turn", true};
  for (const KnownReason& known : known_reasons) {
    if (reason.starts_with(known.start))
      return {
          known.kind, std::string(known.words),
          waits_for_room(reason) || known.kind == WaitCause::Kind::nodes_away || reason == "PartitionDown"};
  }
  if (reason.starts_with("QOS") || reason.starts_with("Assoc") || reason.starts_with("Max"))
    return explain_limit(reason);
  return {.words = std::string(reason)};
}

std::vector<Reservation> read_reservations(std::string_view output, Instant now) {
  std::vector<Reservation> reservations;
  for (const std::string_view line : split_lines(output)) {
    NamedValues values;
    for (const std::string_view word : split_words(line)) values.emplace(split_once(word, '='));
    const auto start = to_epoch_instant(value_of(values, "StartTime"));
    const Instant end = to_epoch_instant(value_of(values, "EndTime")).value_or(distant_future);
    if (!start || end <= now) continue;
    reservations.push_back({{*start, end, contains(value_of(values, "Flags"), "MAINT")},
                            expand_hosts(value_of(values, "Nodes"))});
  }
  return reservations;
}

std::optional<TimeRange> first_maintenance(std::string_view reservations, const Strings& nodes, Instant now) {
  const std::set<std::string> wanted(nodes.begin(), nodes.end());
  std::optional<TimeRange> first;
  for (const auto& [time, taken] : read_reservations(reservations, now)) {
    if (!time.is_maintenance || (first && first->since <= time.since)) continue;
    if (wanted.empty() || !taken ||
        std::ranges::any_of(*taken, [&](const std::string& node) { return wanted.contains(node); }))
      first = {time.since, time.until};
  }
  return first;
}

Count listed_count(std::string_view text) {
  return std::max<Count>(to_count(split_once(text, '-').first).value_or(1), 1);
}

bool waits_for_room(std::string_view reason) {
  return reason == "Resources" || reason == "Priority" || reason == "None" ||
         reason.starts_with("Nodes required for job are DOWN, DRAINED or reserved");
}

std::pair<Count, Count> waiting_tasks(std::string_view indices) {
  if (is_absent(indices)) return {1, 1};
  const auto [list, throttle] = split_once(indices, '%');
  Count tasks = 0;
  for (const std::string_view item : split(list, ',')) {
    const auto [bounds, step] = split_once(item, ':');
    const auto [low, high] = split_once(bounds, '-');
    const Count first = to_count(low).value_or(0);
    tasks += std::max<Count>(to_count(high).value_or(first) - first, 0) / listed_count(step) + 1;
  }
  const Count limit = to_count(throttle).value_or(0);
  return {tasks, limit > 0 ? std::min(tasks, limit) : tasks};
}

}  // namespace rq::slurm
