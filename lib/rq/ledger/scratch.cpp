#include "rq/ledger/scratch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rq/base/strings.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

void copy_rows(Ledger& scratch, Ledger& original, std::string_view table, const std::string& condition) {
  Query rows = original.query(fmt::format("SELECT * FROM {} WHERE {}", table, condition));
  const std::string insert =
      fmt::format("INSERT OR IGNORE INTO {} VALUES ({})", table, join(Strings(rows.columns(), "?"), ","));
  while (rows.next()) scratch.query(insert).bind_row(rows).next();
}

// `from` is the rest of a query on the table `job`.
void copy_jobs(Ledger& scratch, Ledger& original, const std::string& from) {
  const std::string gates = "gate IN (SELECT gate " + from + ")";
  // A parent or a pilot that has ended still affects what happens next.
  const std::string jobs = "(SELECT id " + from + " UNION SELECT parent FROM gate_parent WHERE " + gates +
                           " UNION SELECT job FROM pilot UNION SELECT job FROM pack WHERE closed IS NULL)";
  original.transact([&] {
    scratch.transact([&] {
      copy_rows(scratch, original, "job", "id IN " + jobs);
      copy_rows(scratch, original, "attempt", "job IN " + jobs);
      copy_rows(scratch, original, "intercepted_job", "job IN " + jobs);
      copy_rows(scratch, original, "submission", "id IN (SELECT submission " + from + ")");
      copy_rows(scratch, original, "script", "id IN (SELECT script " + from + ")");
      copy_rows(scratch, original, "gate_parent", gates);
    });
  });
}

}  // namespace

std::unique_ptr<Ledger> scratch_copy(Ledger& original) {
  std::unique_ptr<Ledger> scratch = Ledger::scratch();
  if (!original.exists()) return scratch;
  original.transact([&] {
    scratch->transact([&] {
      for (const char* const table :
           {"sqlite_sequence", "site", "revision", "pool", "pilot", "due_gate", "obstacle", "outlook"})
        copy_rows(*scratch, original, table, "1");
      copy_rows(*scratch, original, "workflow", "NOT settled");
      copy_rows(*scratch, original, "pack", "closed IS NULL");
      copy_jobs(*scratch, original, "FROM job INDEXED BY job_unsettled WHERE settled = 0");
    });
  });
  return scratch;
}

void recall_into_scratch(Ledger& scratch, Ledger& original, const Selector& selector, Instant since) {
  if (!original.exists()) return;
  copy_jobs(
      scratch, original,
      fmt::format(
          "FROM job WHERE id IN (WITH RECURSIVE family (id) AS (SELECT id FROM job WHERE id IN ({}) AND"
          " state != 'completed' AND ended > {} UNION SELECT job.id FROM family CROSS JOIN gate_parent p"
          " ON p.parent = family.id CROSS JOIN job ON job.gate = p.gate) SELECT id FROM family)",
          fmt::join(selected_ids(original, selector), ","), to_epoch(since)));
}

}  // namespace rq
