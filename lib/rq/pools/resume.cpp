#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/os/clock.hpp"
#include "rq/pools/tend.hpp"

namespace rq {

void resume_pools(const Site& site, const Strings& names) {
  Strings known;
  for (const Pool& pool : site.profile().pools) known.push_back(pool.name);
  for (const std::string& name : names) {
    if (!has(known, name)) throw InputError("there is no pool " + in_quotes(name) + suggest(name, known));
  }
  if (site.name() == any_site) require_scheduler(site);
  Ledger& ledger = site.ledger();
  const std::string& site_name = site.name();
  ledger.transact([&] {
    for (const std::string& name : names.empty() ? known : names) {
      PoolRecord record = pool_record(ledger, site_name, name);
      if (record.health.paused) {
        add_event(ledger, site_name,
                  {.time = site.now(),
                   .kind = "pool_resumed",
                   .subject = name,
                   .message = fmt::format("pool {} was resumed by hand", name)});
      }
      if (record.health.failures() > 0) record.reason = "resumed since the last pass";
      record.health = {.counted_from = next_job_id(ledger)};
      save_pool_record(ledger, site_name, record);
    }
  });
}

}  // namespace rq
