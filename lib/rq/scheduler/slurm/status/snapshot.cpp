#include "rq/scheduler/slurm/status/snapshot.hpp"

#include <algorithm>
#include <unordered_map>

#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"
#include "rq/scheduler/slurm/status/waiting.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

using NodePositions = std::unordered_map<std::string_view, std::size_t>;

// Marks follow the state: * is not responding, $ maintenance, @ and ^ a reboot, and ! and % a power-off. A
// node that is only powered down (~) or starting (#) is woken for a job.
ClusterSnapshot::Node node_in(const std::vector<std::string_view>& row, bool others_hidden) {
  const std::string_view state = row[4];
  const std::string_view word = state.substr(0, state.find_first_of("*$@^!%~#-+"));
  const auto cores = split(row[3], '/');
  const Bytes mem = to_bytes(row[2], MiB).value_or(Bytes{});
  ClusterSnapshot::Node node{
      .kind = {.size = {to_count(cores[3]).value_or(0), mem, gpu_count(row[6]).value_or(0)}},
      .in_service = has({"idle", "mixed", "allocated", "completing", "planned", "reserved", "maint"}, word) &&
                    state.find_first_of("*@^!%") == std::string_view::npos};
  for (const Gpus& gpus : gpus_in(row[6])) {
    if (!gpus.type.empty()) node.kind.gpu_types.push_back(gpus.type);
  }
  if (row.size() > 9 && !is_absent(row[9])) node.kind.features = word_list(row[9], ",");
  // Where the waiting jobs cannot be seen, Slurm still marks the nodes that it keeps for them.
  const bool is_planned = others_hidden && (word == "planned" || state.ends_with('-'));
  if (is_planned || word == "reserved" || word == "maint" || contains(state, "$")) return node;
  node.free = {to_count(cores[1]).value_or(0), mem - to_bytes(row[1], MiB).value_or(Bytes{}),
               node.kind.size.gpus - gpu_count(row[7]).value_or(0)};
  return node;
}

// A node has a row for each of its partitions.
NodePositions read_node_states(std::string_view output, ClusterSnapshot& snapshot) {
  NodePositions positions;
  for (const std::string_view line : split_lines(output)) {
    const auto row = split_words(line);
    if (row.size() < 8 || std::ranges::count(row[3], '/') != 3) continue;
    const bool is_default = row[5].ends_with('*');
    Strings names{std::string(row[5].substr(0, row[5].size() - (is_default ? 1 : 0)))};
    if (is_default) names.emplace_back();
    // A partition that is down starts nothing, whatever its nodes do for others.
    if (row.size() > 8 && row[8] != "up") {
      snapshot.nodes.push_back({node_in(row, false).kind, false});
      snapshot.nodes.back().kind.partitions = std::move(names);
      continue;
    }
    const auto [position, is_new] = positions.try_emplace(row[0], snapshot.nodes.size());
    if (is_new) snapshot.nodes.push_back(node_in(row, snapshot.others_hidden));
    Strings& partitions = snapshot.nodes[position->second].kind.partitions;
    partitions = concat(std::move(partitions), names);
  }
  return positions;
}

void mark_reserved_nodes(std::string_view output, const NodePositions& positions, Instant now,
                         ClusterSnapshot& snapshot) {
  for (const Reservation& reservation : read_reservations(output, now)) {
    for (const std::string& name : reservation.nodes.value_or(Strings{})) {
      const auto position = positions.find(name);
      if (position == positions.end()) continue;
      NodeReservation& first = snapshot.nodes[position->second].kind.reservation;
      first = std::min(first, reservation.time);
    }
  }
}

// Only plain alternatives are followed; any other constraint is taken to allow every node.
Strings feature_alternatives(std::string_view constraint) {
  return is_absent(constraint) || !all_alphanumeric(constraint, "&|_-.") ? Strings{}
                                                                         : word_list(constraint, "|");
}

void read_line(const SnapshotText& text, ClusterSnapshot& snapshot) {
  enum Field : std::size_t {
    state,
    reason,
    partition,
    cores,
    least_node_cores,
    nodes,
    tres,
    node_gres,
    time_limit,
    time_left,
    start,
    indices,
    features,
    sharing,
    reservation,
    width
  };
  for_each_record(text.jobs, text.separator, width, [&](Fields row) {
    const State job_state = to_job_state(row[state]).value_or(JobState{State::held}).state;
    const bool waits = job_state == State::pending && waits_for_room(row[reason]);
    if ((!waits && job_state != State::running) || !is_absent(row[reservation])) return;
    const Tres total = to_tres(row[tres]);
    const Count parts = listed_count(row[nodes]);
    ClusterSnapshot::Jobs jobs{
        .need = {.partitions = word_list(row[partition], ","),
                 .features = feature_alternatives(row[features]),
                 .each = {std::max(ceil_div(listed_count(row[cores]), parts),
                                   waits ? listed_count(row[least_node_cores]) : 1),
                          per_node(total.mem, parts).value_or(Bytes{}),
                          gpu_count(row[node_gres]).value_or(per_node(total.gpus, parts).value_or(0))},
                 .parts = parts,
                 .whole_nodes = row[sharing] == "NO",
                 .time = to_span(row[waits ? time_limit : time_left])}};
    if (waits) {
      jobs.count = waiting_tasks(row[indices]).second;
      jobs.expected_start = to_epoch_instant(row[start]);
    } else if (jobs.need.time) {
      // To the minute, so that the tasks of an array stay alike.
      jobs.need.time = std::chrono::ceil<std::chrono::minutes>(*jobs.need.time);
    }
    ClusterSnapshot::append(waits ? snapshot.waiting : snapshot.running, std::move(jobs));
  });
}

}  // namespace

ClusterSnapshot read_snapshot(const SnapshotText& text, Instant now) {
  ClusterSnapshot snapshot{.others_hidden = text.others_hidden};
  mark_reserved_nodes(text.reservations, read_node_states(text.nodes, snapshot), now, snapshot);
  read_line(text, snapshot);
  return snapshot;
}

ClusterSnapshot take_snapshot(const SchedulerCommands& commands) {
  const std::string separator = random_separator();
  // The jobs come first, so that one which starts meanwhile is counted twice and not overlooked.
  const std::string jobs =
      commands.output({"squeue", "--noheader", "--all", "--noconvert", "--states=PD,R,CF", "--sort=-p,i",
                       squeue_format(line_fields, separator)});
  const std::string nodes = commands.output(
      {"sinfo", "--noheader", "--all", "--Node", "--Format=" + std::string(node_state_fields)});
  const os::CommandResult reservations = commands.query({"scontrol", "--oneliner", "show", "reservation"});
  const os::CommandResult config = commands.query({"scontrol", "show", "config"});
  const bool others_hidden =
      !config.ok() || (os::user_id() != 0 && hides_other_jobs(read_config(config.out)));
  return read_snapshot({nodes, jobs, separator, reservations.out, others_hidden}, os::now());
}

}  // namespace rq::slurm
