// What rq-watch shows, from the ledger alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/events.hpp"
#include "rq/site/site.hpp"
#include "rq/table/sections.hpp"

namespace rq {

/// The unfinished jobs of one queue.
struct QueueStatus {
  std::string name;
  std::map<State, Count> jobs;
  Count cores = 0;
  Count running_cores = 0;
  Count gpus = 0;
  std::optional<Bytes> mem = Bytes{};
  Count stale = 0;
  /// How many wait for each reason.
  std::map<std::string, Count> reasons;

  Count count(State state) const;
  Strings commonest_reasons() const;
  bool operator==(const QueueStatus&) const = default;
};

/// The profile's queues in their order, and then any others that have jobs.
std::vector<QueueStatus> queue_statuses(const Site& site, Instant now);

/// The site, and the age of the data.
std::string status_heading(const Site& site, const std::vector<QueueStatus>& queues, Instant now);

/// Jobs by queue and state, what they hold, and why they wait.
Section queue_section(const Site& site, const std::vector<QueueStatus>& queues, Instant now);

/// Each limit, as used against allowed.
Section limit_section(const Site& site, Instant now);

/// Aligned text has only the latest of the events about jobs.
Section event_section(const std::vector<Event>& events);
inline constexpr Count most_job_events_in_text = 20;

/// The processes that keep a heartbeat.
Section process_section(const Site& site, Instant now);

/// Since when and why the scheduler has not answered; empty if it has.
std::string outage_remark(const Site& site);

/// What a person should know beside the tables: stale jobs, unfinished jobs of other sites.
Strings status_remarks(const Site& site, const std::vector<QueueStatus>& queues, Instant now);

}  // namespace rq
