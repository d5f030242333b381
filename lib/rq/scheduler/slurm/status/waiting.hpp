// What the reasons of waiting jobs mean, and when nodes will be away.
#pragma once

#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// For Backend::explain_wait.
WaitCause explain_wait(std::string_view reason);

bool waits_for_room(std::string_view reason);

/// A count of nodes or CPUs, of which a waiting job may show a range.
Count listed_count(std::string_view text);

/// How many tasks "1-99%10" stands for, and how many of them may run at once.
std::pair<Count, Count> waiting_tasks(std::string_view indices);

struct Reservation {
  NodeReservation time;
  /// Nothing if the list cannot be read.
  std::optional<Strings> nodes;
};

/// Those in `scontrol --oneliner show reservation` that have yet to end.
std::vector<Reservation> read_reservations(std::string_view output, Instant now);

/// From the same output: the first maintenance that has yet to end and has one of
/// these nodes, or any nodes if they are not known.
std::optional<TimeRange> first_maintenance(std::string_view reservations, const Strings& nodes, Instant now);

}  // namespace rq::slurm
