// Where a site stands, from the ledger alone. report.hpp puts that into tables and words.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/events.hpp"
#include "rq/plan/limits.hpp"
#include "rq/pools/status.hpp"
#include "rq/site/site.hpp"
#include "rq/watch/progress.hpp"

namespace rq {

/// The unfinished jobs of one queue.
struct QueueStatus {
  std::string name;
  std::map<State, Count> jobs;
  Count cores = 0;
  Count running_cores = 0;
  Count gpus = 0;
  std::optional<Bytes> mem = Bytes{};
  /// Waiting jobs that an older revision of their class sized, by class.
  std::map<std::string, Count> stale;
  /// How many wait for each reason.
  std::map<Reason, Count> reasons;
  /// The same in words for people, the commonest first.
  Strings waits;

  Count count(State state) const;
  Count stale_count() const;
  bool operator==(const QueueStatus&) const = default;
};

/// A process that keeps a heartbeat.
struct ProcessStatus {
  std::string name;
  /// See os::Processes::self().
  std::string identity;
  Seconds since_beat{};
  bool alive = true;
};

struct SchedulerOutage {
  Instant since;
  std::string last_error;
};

struct SiteStatus {
  /// What `limits` and `pools` point into.
  std::shared_ptr<const Profile> profile;
  /// The kind of scheduler if the site's name is not known, and empty if neither is.
  std::string name;
  Instant time;
  /// Since the queue was last listed.
  std::optional<Seconds> age;
  std::optional<SchedulerOutage> outage;
  /// A pack is one job there, and its tasks are not counted.
  std::vector<QueueStatus> queues;
  /// The unfinished packs that have unfinished tasks, and those tasks.
  Count packs = 0;
  Count packed_tasks = 0;
  std::vector<LimitUse> limits;
  std::vector<PoolStatus> pools;
  std::vector<ProcessStatus> processes;
  std::vector<Event> events;
  std::vector<ClassProgress> classes;
  /// The ledger's other sites that have unfinished jobs.
  Strings other_busy_sites;
};

struct RecentEvents {
  Seconds within{};
  Count most = 0;
};

/// `tended` is from the pass that has just been made, if any. Without `recent`, the events are those that
/// nobody has been shown.
SiteStatus site_status(const Site& site, const PoolsReport& tended = {},
                       std::optional<RecentEvents> recent = {});

/// The profile's queues in their order, and then any others that have jobs.
std::vector<QueueStatus> queue_statuses(const Site& site);

/// The time since the queue was last listed.
std::optional<Seconds> data_age(const Site& site);

/// What the user's own jobs at this site have used since then.
double core_hours_since(const Site& site, Instant since);

}  // namespace rq
