#include "rq/ledger/history.hpp"

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {

std::int64_t record_revision(Ledger& ledger, const std::string& site, const std::string& job_class,
                             const std::string& definition, Instant now) {
  Count number = 0;
  {
    Query latest = ledger.query(
        "SELECT number, definition, id FROM revision WHERE site = ? AND class = ? ORDER BY number DESC LIMIT "
        "1",
        site, job_class);
    if (latest.next()) {
      latest.read(number);
      if (latest.get<std::string_view>() == definition) return latest.get<std::int64_t>();
    }
  }
  ledger.run("INSERT INTO revision (site, class, number, created, definition) VALUES (?, ?, ?, ?, ?)", site,
             job_class, number + 1, now, definition);
  return ledger.last_row_id();
}

std::optional<Revision> find_revision(Ledger& ledger, std::int64_t id) {
  Query row = ledger.query("SELECT number, created, definition FROM revision WHERE id = ?", id);
  if (!row.next()) return std::nullopt;
  Revision revision;
  row.read(revision.number, revision.created, revision.definition);
  return revision;
}

std::vector<RevisionUse> revisions_in_use(Ledger& ledger, const std::string& site) {
  std::vector<RevisionUse> uses;
  Query rows = ledger.query(
      fmt::format(
          "SELECT r.class, queue, r.definition, count(*), profile FROM (SELECT queue, revision, profile"
          " FROM job WHERE {} AND state IN ('pending', 'held')) CROSS JOIN revision r ON r.id = revision"
          " GROUP BY r.id, queue, profile",
          is_tracked_at_site),
      site);
  while (rows.next()) {
    RevisionUse& use = uses.emplace_back();
    rows.read(use.job_class, use.queue, use.definition, use.waiting, use.profile);
  }
  return uses;
}

void add_change(Ledger& ledger, JobId job, Instant time, const std::string& what) {
  ledger.run("INSERT INTO job_change VALUES (?, ?, ?)", job, time, what);
}

std::vector<JobChange> changes_of(Ledger& ledger, JobId job) {
  std::vector<JobChange> changes;
  Query rows = ledger.query("SELECT time, what FROM job_change WHERE job = ? ORDER BY rowid", job);
  while (rows.next()) {
    JobChange& change = changes.emplace_back();
    rows.read(change.time, change.what);
  }
  return changes;
}

}  // namespace rq
