#include "rq/ledger/lines.hpp"

#include <fmt/format.h>

namespace rq {
namespace {

constexpr std::string_view in_site_lines =
    "FROM job INDEXED BY job_in_line WHERE state = 'deferred' AND site = ?1";

}  // namespace

// One look into the index for each line, where DISTINCT would read it all.
std::vector<LineId> line_ids(Ledger& ledger, const std::string& site) {
  static const std::string sql =
      fmt::format("SELECT line {} AND line > ?2 ORDER BY line LIMIT 1", in_site_lines);
  std::vector<LineId> lines;
  ledger.transact([&] {
    while (const auto next = ledger.value<LineId>(sql, site, lines.empty() ? -1 : lines.back()))
      lines.push_back(*next);
  });
  return lines;
}

std::vector<Turn> turns_in_line(Ledger& ledger, const std::string& site, LineId line, Turn after, Count most,
                                const SizeCeiling& ceiling) {
  const auto select = [](std::string_view beyond) {
    return fmt::format(
        "SELECT priority, id {} AND line = ?2 AND {} AND total_cores < ?5 AND ifnull(total_mem_bytes, 0) < ?6"
        " AND total_gpus < ?7 AND total_cores * ifnull(expected_time_s, 0) < ?8 * 3600"
        " AND total_gpus * ifnull(expected_time_s, 0) < ?9 * 3600"
        " AND hourly_charge * ifnull(expected_time_s, 0) < ?10 * 3600 ORDER BY priority DESC, id LIMIT ?11",
        in_site_lines, beyond);
  };
  static const Strings steps{select("priority = ?3 AND id > ?4"), select("priority < ?3")};
  std::vector<Turn> turns;
  for (const std::string& sql : steps) {
    Query rows =
        ledger.query(sql, site, line, after.priority, after.job, ceiling.cores, ceiling.mem, ceiling.gpus,
                     ceiling.core_hours, ceiling.gpu_hours, ceiling.charge, most - std::ssize(turns));
    while (rows.next()) {
      Turn& turn = turns.emplace_back();
      rows.read(turn.priority, turn.job);
    }
  }
  return turns;
}

std::vector<DeferredJobs> deferred_totals(Ledger& ledger, const std::string& site) {
  std::vector<DeferredJobs> totals;
  const auto add = [&](Query rows) {
    while (rows.next()) {
      DeferredJobs& total = totals.emplace_back();
      rows.read(total.queue, total.reason, total.jobs, total.cores);
    }
  };
  static const std::string unlike = fmt::format(
      "SELECT queue, reason, count(*), sum(total_cores) {} AND line <= ?2 GROUP BY 1, 2", in_site_lines);
  static const std::string alike = fmt::format(
      "SELECT * FROM (SELECT queue, reason {0} AND line = ?2 ORDER BY priority DESC, id LIMIT 1),"
      " (SELECT count(*), sum(total_cores) {0} AND line = ?2)",
      in_site_lines);
  ledger.transact([&] {
    add(ledger.query(unlike, site, unmeasured_line));
    for (const LineId line : line_ids(ledger, site)) {
      if (line > unmeasured_line) add(ledger.query(alike, site, line));
    }
  });
  return totals;
}

}  // namespace rq
