#include "rq/ledger/scratch.hpp"

#include <fmt/format.h>

#include "rq/base/strings.hpp"

namespace rq {

std::unique_ptr<Ledger> scratch_copy(Ledger& original) {
  std::unique_ptr<Ledger> scratch = Ledger::scratch();
  if (!original.exists()) return scratch;
  const auto copy = [&](std::string_view table, const std::string& condition = "1") {
    Query rows = original.query(fmt::format("SELECT * FROM {} WHERE {}", table, condition));
    const std::string insert =
        fmt::format("INSERT INTO {} VALUES ({})", table, join(Strings(rows.columns(), "?"), ","));
    while (rows.next()) scratch->query(insert).bind_row(rows).next();
  };
  const std::string unsettled = "FROM job INDEXED BY job_unsettled WHERE settled = 0";
  const std::string awaiting = "bundle IN (SELECT bundle " + unsettled + ")";
  // A parent or a pilot that has ended still has a say.
  const std::string jobs = "(SELECT id " + unsettled + " UNION SELECT parent FROM dependency WHERE " +
                           awaiting + " UNION SELECT job FROM pilot)";
  original.transact([&] {
    scratch->transact([&] {
      for (const char* const table : {"sqlite_sequence", "site", "revision", "pool", "pilot"}) copy(table);
      copy("job", "id IN " + jobs);
      copy("attempt", "job IN " + jobs);
      copy("submission", "id IN (SELECT submission " + unsettled + ")");
      copy("dependency", awaiting);
    });
  });
  return scratch;
}

}  // namespace rq
