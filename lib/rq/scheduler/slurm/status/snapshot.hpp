// What is free and what waits, from sinfo, squeue and the reservations.
#pragma once

#include <string_view>

#include "rq/scheduler/common/commands.hpp"

namespace rq::slurm {

inline constexpr std::string_view node_state_fields =
    "NodeList: ,AllocMem: ,Memory: ,CPUsState: ,StateLong: ,Partition: ,Gres: ,GresUsed: ,Available: "
    ",Features:";

inline constexpr std::string_view line_fields =
    "State Reason Partition NumCPUs MinCpus NumNodes tres-alloc tres-per-node TimeLimit TimeLeft StartTime "
    "ArrayTaskID Feature OverSubscribe Reservation";

struct SnapshotText {
  /// `sinfo -N` with node_state_fields.
  std::string_view nodes;
  /// squeue with line_fields, by priority.
  std::string_view jobs;
  std::string_view separator;
  /// `scontrol --oneliner show reservation`.
  std::string_view reservations;
  bool others_hidden = false;
};

/// Throws UnreachableError.
ClusterSnapshot read_snapshot(const SnapshotText& text, Instant now);

/// Runs squeue and sinfo once each, and scontrol twice.
ClusterSnapshot take_snapshot(const SchedulerCommands& commands);

}  // namespace rq::slurm
