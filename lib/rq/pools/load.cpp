#include "rq/pools/load.hpp"

#include <algorithm>

#include "rq/jobs/sync.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"
#include "rq/os/clock.hpp"
#include "rq/pools/health.hpp"
#include "rq/pools/store.hpp"

namespace rq {
namespace {

std::vector<Pilot*> due_for_reading(std::span<Pilot> pilots, Instant now, Seconds interval,
                                    bool for_backstop) {
  std::vector<Pilot*> due;
  for (Pilot& pilot : pilots) {
    // Cron's runs are not exactly one interval apart.
    const bool fresh = pilot.load.asked && std::chrono::abs(now - *pilot.load.asked) <= interval * 9 / 10;
    if (pilot.job.state == State::running && !pilot.job.cancel_requested && !fresh) due.push_back(&pilot);
  }
  std::ranges::stable_sort(due, {}, [&](const Pilot* pilot) {
    const PilotLoad& load = pilot->load;
    // Readings that were only for show must not cost a pilot its turn with the backstop.
    return std::pair{for_backstop && load.quiet ? load.quiet->time : distant_past, load.asked};
  });
  if (due.size() > most_load_readings) due.resize(most_load_readings);
  return due;
}

std::vector<JobRef> pilot_refs(Ledger& ledger, const std::vector<Pilot*>& pilots) {
  std::vector<JobRef> refs;
  ledger.transact([&] {
    for (const Pilot* pilot : pilots) {
      const Job job = existing_job(ledger, pilot->job.id);
      const auto submission = job.submission ? find_submission(ledger, *job.submission) : std::nullopt;
      refs.push_back(ref_of(job, submission ? &*submission : nullptr));
    }
  });
  return refs;
}

// A pool that has left the profile has the default settings.
const Pool& pool_of(const Site& site, const Pilot& pilot) {
  static const Pool removed;
  const std::vector<Pool>& pools = site.profile().pools;
  const auto found = std::ranges::find(pools, pilot.job.pool, &Pool::name);
  return found != pools.end() ? *found : removed;
}

}  // namespace

std::string read_pilot_loads(const Site& site, std::span<Pilot> pilots, bool for_backstop) {
  if (pilots.empty()) return "";
  const std::vector<Pilot*> due = due_for_reading(pilots, site.now(), site.poll_interval(), for_backstop);
  if (due.empty()) return "";
  Ledger& ledger = site.ledger();
  const std::vector<JobRef> refs = pilot_refs(ledger, due);
  std::vector<LiveLoad> loads;
  std::string trouble;
  try {
    loads = site.scheduler().live_load(refs);
  } catch (const Error& error) {
    trouble = error.what();
  }
  const Instant now = site.now();
  ledger.transact([&] {
    for (Pilot* pilot : due) {
      PilotLoad& load = pilot->load;
      load.asked = now;
      if (const auto found = std::ranges::find(loads, pilot->job.job_id, &LiveLoad::job_id);
          found != loads.end()) {
        load.mem = found->mem;
        if (found->cpu)
          add_load_reading(load, *pilot, {now, *found->cpu}, pool_of(site, *pilot), for_backstop);
      }
      save_pilot_load(ledger, pilot->job.id, load);
    }
  });
  return trouble;
}

void refresh_pilot_loads(const Site& site) {
  std::vector<Pilot> pilots = pilots_longest_unread(site.ledger(), site.name(), most_load_readings);
  // A scheduler that cannot tell leaves the load unknown, which the display shows.
  read_pilot_loads(site, pilots);
}

}  // namespace rq
