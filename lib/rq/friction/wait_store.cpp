#include "rq/friction/wait_store.hpp"

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

std::string lives_in(TimeRange range) {
  return fmt::format("job.submitted < {} AND (job.ended IS NULL OR job.ended > {})", to_epoch(range.until),
                     to_epoch(range.since));
}

}  // namespace

std::optional<std::string> site_with_others_jobs(Ledger& ledger, const Selector& sites, TimeRange range) {
  Query rows =
      ledger.query(fmt::format("SELECT site FROM job WHERE source = 'others' AND {} AND {} GROUP BY site "
                               "ORDER BY count(*) DESC LIMIT 1",
                               lives_in(range), selector_sql(sites)));
  bind_selector(rows, sites);
  return rows.next() ? std::optional{rows.get<std::string>()} : std::nullopt;
}

void scan_waits(Ledger& ledger, const std::string& site, const Selector& selector, TimeRange range,
                const std::function<void(const WaitRow&)>& visit) {
  // A settled job without an end was last heard of at its import, and must not run or wait for ever.
  Query rows = ledger.query(fmt::format(
      "SELECT source != 'others', coalesce({}, 0), coalesce(a.number, 1) = 1, job.state, user, partition, "
      "reason,"
      " submitted, eligible, a.started,"
      " CASE WHEN a.job IS NULL THEN coalesce(job.ended, CASE WHEN settled THEN submitted END)"
      "      ELSE coalesce(a.ended, CASE WHEN settled THEN a.seen END) END,"
      " coalesce(a.cores, total_cores), coalesce(a.time_s, job.time_s)"
      " FROM job LEFT JOIN attempt a ON a.job = job.id WHERE site = ? AND {}"
      " AND (a.job IS NOT NULL OR (job_id IS NOT NULL AND job.state != 'deferred')) ORDER BY job.id",
      selector_sql(selector), lives_in(range)));
  bind_selector(rows, selector);
  rows.bind(site);
  for (WaitRow row; rows.next(); visit(row)) {
    rows.read(row.is_own, row.selected, row.is_first, row.state, row.user, row.partition, row.reason,
              row.submitted, row.eligible, row.started, row.ended, row.cores, row.time_limit);
  }
}

std::set<std::string, std::less<>> scheduler_ids(Ledger& ledger, const Selector& selector) {
  std::set<std::string, std::less<>> ids;
  Query rows = ledger.query("SELECT job_id FROM job WHERE job_id IS NOT NULL AND " + selector_sql(selector));
  bind_selector(rows, selector);
  while (rows.next()) ids.insert(rows.get<std::string>());
  return ids;
}

}  // namespace rq
