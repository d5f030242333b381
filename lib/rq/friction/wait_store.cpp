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
                const std::function<void(const LoggedJob&)>& visit) {
  const Selector users = terms_with(selector, {"user"});
  const Selector narrowing = terms_without(selector, {"user", "queue", "site"});
  // Only the wait before a job's first attempt is known.
  // A settled job without an end was last heard of at its import, and must not run or wait for ever.
  Query rows = ledger.query(fmt::format(
      "SELECT source != 'others', coalesce({}, 0), user, job.state, partition, reason, submitted,"
      " CASE WHEN coalesce(a.number, 1) = 1 THEN eligible ELSE a.started END, a.started,"
      " CASE WHEN a.job IS NULL THEN coalesce(job.ended, CASE WHEN settled THEN submitted END)"
      "      ELSE coalesce(a.ended, CASE WHEN settled THEN a.seen END) END,"
      " coalesce(a.cores, total_cores), coalesce(a.time_s, job.time_s)"
      " FROM job LEFT JOIN attempt a ON a.job = job.id AND a.number > 0"
      " WHERE site = ? AND pack IS NULL AND {}"
      " AND (a.job IS NOT NULL OR (job_id IS NOT NULL AND job.state != 'deferred')) ORDER BY job.id",
      selector_sql(narrowing), lives_in(range)));
  bind_selector(rows, narrowing);
  rows.bind(site);
  LoggedJob job;
  bool is_own = false;
  bool selected = false;
  std::string_view user;
  while (rows.next()) {
    // The reason needs no decoding: only a scheduler's words excuse a wait, and those are stored as they are.
    rows.read(is_own, selected, user, job.state, job.partition, job.reason, job.submitted, job.eligible,
              job.started, job.ended, job.cores, job.time_limit);
    const bool mine = users.terms.empty() ? is_own : meets_terms(users, "user", user);
    job.owner = !mine ? Owner::other : selected ? Owner::me : Owner::me_unselected;
    visit(job);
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
