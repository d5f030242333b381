#include "rq/ledger/usage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

std::string label_columns(const Strings& labels, std::string_view queue_table) {
  std::string columns;
  for (const std::string& label : labels)
    columns += fmt::format(", {}.{}", label == "queue" ? queue_table : "job", label);
  return columns;
}

void visit_usage_rows(Query& rows, std::size_t labels, const std::function<void(const UsageRow&)>& visit) {
  UsageRow row;
  row.labels.resize(labels);
  while (rows.next()) {
    rows.read(row.job, row.started, row.ended, row.elapsed, row.cores, row.gpus, row.hourly_charge, row.cpu);
    for (std::string_view& label : row.labels) rows.read(label);
    visit(row);
  }
}

// Looking jobs up in the order of their ends costs more than it saves when the range holds them all.
bool range_is_narrow(Ledger& ledger, TimeRange range) {
  const auto first = ledger.value<Instant>("SELECT min(ended) FROM attempt");
  const auto last = ledger.value<Instant>("SELECT max(ended) FROM attempt");
  return !first || !last || range.since > *first || range.until < *last;
}

}  // namespace

std::vector<Holding> holdings(Ledger& ledger, const std::string& site, Instant now) {
  std::vector<Holding> found;
  Query rows = ledger.query(
      "SELECT queue, class, account, user, pool, state, reason, update_queue, count(*), total(total_cores),"
      " total(total_gpus), min(total(total_mem_bytes), 2e18), count(*) - count(total_mem_bytes),"
      " total(hours * total_cores), total(hours * total_gpus), total(hours * hourly_charge)"
      " FROM (SELECT *, max(expected_time_s - CASE state WHEN 'running' THEN max(?2 - coalesce(started, ?2), "
      "0)"
      "                     ELSE 0 END, 0) / 3600.0 AS hours"
      "       FROM job WHERE site = ?1 AND settled = 0 AND ended IS NULL AND source != 'others')"
      " GROUP BY 1, 2, 3, 4, 5, 6, 7, 8",
      site, now);
  while (rows.next()) {
    Holding& held = found.emplace_back();
    rows.read(held.queue, held.job_class, held.account, held.user, held.pool, held.state, held.reason,
              held.update_queue, held.jobs, held.cores, held.gpus, held.mem, held.jobs_without_mem,
              held.core_hours, held.gpu_hours, held.charge);
  }
  return found;
}

void scan_usage(Ledger& ledger, const Selector& selector, TimeRange range, Instant now, const Strings& labels,
                const std::function<void(const UsageRow&)>& visit) {
  const bool by_id = !selector.ids.empty();
  const bool needs_job =
      by_id || !selector.terms.empty() ||
      std::ranges::any_of(labels, [](const std::string& label) { return label != "queue"; });
  // Instants are bound, so that a watcher reuses its statements. Naming ?3 first makes the selector's start
  // at 4.
  const auto run = [&](const std::string& select, std::string_view when) {
    Query rows = ledger.query(
        fmt::format("{} WHERE ?3 IS NOT NULL AND {} AND {}", select, when, selector_sql(selector)),
        range.since, range.until, now);
    bind_selector(rows, selector);
    visit_usage_rows(rows, labels.size(), visit);
  };
  const auto attempts = [&](std::string_view index, std::string_view end = "a.ended, a.elapsed_s") {
    const std::string tables =
        by_id ? "job CROSS JOIN attempt a ON a.job = job.id"
              : fmt::format("attempt a {}{}", index, needs_job ? " CROSS JOIN job ON job.id = a.job" : "");
    return fmt::format("SELECT a.job, a.started, {}, a.cores, a.gpus, a.hourly_charge, a.cpu_ms{} FROM {}",
                       end, label_columns(labels, "a"), tables);
  };
  ledger.transact([&] {
    if (by_id || (needs_job && !range_is_narrow(ledger, range))) {
      run(attempts(""), "a.started < ?2 AND +a.ended >= ?1");
    } else {
      run(attempts("INDEXED BY attempt_by_end"), "a.started < ?2 AND a.ended >= ?1 AND a.ended < ?2 + 86400");
      run(attempts("INDEXED BY attempt_long"),
          "a.started < ?2 AND a.ended >= ?2 + 86400 AND a.ended - a.started > 86400");
    }
    run(attempts("", "max(?3, a.seen), a.elapsed_s + max(?3 - a.seen, 0)"),
        "a.started < ?2 AND a.ended IS NULL");
    run(fmt::format("SELECT id, submitted, submitted, 0, 0, 0, 0, NULL{} FROM job",
                    label_columns(labels, "job")),
        "attempts = 0 AND submitted >= ?1 AND submitted < ?2");
  });
}

}  // namespace rq
