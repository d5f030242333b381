#include "rq/ledger/usage.hpp"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "rq/ledger/reasons.hpp"
#include "rq/ledger/selection.hpp"
#include "rq/ledger/usage_blocks.hpp"
#include "rq/model/footprint.hpp"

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

bool are_of_job(const Strings& labels) {
  return std::ranges::any_of(labels, [](const std::string& label) { return label != "queue"; });
}

std::string select_attempts(const Strings& labels, std::string_view tables,
                            std::string_view end = "a.ended, a.elapsed_s") {
  return fmt::format("SELECT a.job, a.started, {}, a.cores, a.gpus, a.hourly_charge, a.cpu_ms{} FROM {}", end,
                     label_columns(labels, "a"), tables);
}

std::string attempt_tables(std::string_view index, bool needs_job) {
  return fmt::format("attempt a {}{}", index, needs_job ? " CROSS JOIN job ON job.id = a.job" : "");
}

// For the attempts that end within a day of the range; see attempt_long in the schema.
void scan_blocks_and_gaps(Ledger& ledger, TimeRange range, const Strings& labels,
                          const std::function<void(const UsageRow&)>& visit) {
  const std::function<void(const UsageRow&)> visit_if_begun = [&](const UsageRow& row) {
    if (row.started < range.until) visit(row);
  };
  for (const TimeRange gap :
       scan_usage_blocks(ledger, {range.since, range.until + one_day}, labels, visit_if_begun))
    scan_attempts_by_end(ledger, gap, labels, visit_if_begun);
}

// Looking jobs up in the order of their ends costs more than it saves when the range holds them all.
bool range_is_narrow(Ledger& ledger, TimeRange range) {
  const auto first = ledger.value<Instant>("SELECT min(ended) FROM attempt");
  const auto last = ledger.value<Instant>("SELECT max(ended) FROM attempt");
  return !first || !last || range.since > *first || range.until < *last;
}

}  // namespace

// GROUP BY would sort every row, which takes several times as long as adding them up here.
std::vector<Holding> holdings(Ledger& ledger, const std::string& site, Instant now) {
  constexpr Count largest_sum = Count{1} << 61;
  std::map<std::string, Holding> by_labels;
  Query rows =
      ledger.query(fmt::format("SELECT queue, class, account, user, pool, state, reason, update_queue,"
                               " CASE WHEN instr(partition, ',') THEN partition END, qos, total_cores, "
                               "total_gpus, total_mem_bytes,"
                               " hourly_charge, max(expected_time_s - CASE state WHEN 'running' THEN max(?2 "
                               "- coalesce(started, ?2), "
                               "0) ELSE 0 END, 0)"
                               " FROM job WHERE {} AND ended IS NULL AND source != 'others'",
                               is_tracked_at_site),
                   site, now);
  for (std::string key; rows.next(); key.clear()) {
    std::array<std::string_view, 10> labels;
    for (std::string_view& label : labels) key.append(label = rows.get<std::string_view>()).push_back('\0');
    const auto [entry, is_new] = by_labels.try_emplace(key);
    Holding& held = entry->second;
    if (is_new) {
      const auto text = [&](std::size_t at) { return std::string(labels.at(at)); };
      held = {text(0),
              text(1),
              text(2),
              text(3),
              text(4),
              to_state(labels[5]).value_or(State::lost),
              reason_from_stored(labels[6]),
              text(7),
              text(8),
              text(9)};
    }
    Footprint job;
    rows.read(job.cores, job.gpus, job.mem, job.charge);
    const double hours_left = to_hours(rows.get<Seconds>());
    ++held.jobs;
    if (!job.mem) ++held.jobs_without_mem;
    held.cores = std::min(held.cores + job.cores, largest_sum);
    held.gpus = std::min(held.gpus + job.gpus, largest_sum);
    held.mem = std::min(held.mem + job.mem.value_or(Bytes{}), max_bytes);
    held.core_hours += hours_left * static_cast<double>(job.cores);
    held.gpu_hours += hours_left * static_cast<double>(job.gpus);
    held.charge += hours_left * job.charge;
  }
  std::vector<Holding> found;
  found.reserve(by_labels.size());
  for (auto& [labels, held] : by_labels) found.push_back(std::move(held));
  return found;
}

void scan_usage(Ledger& ledger, const Selector& selector, TimeRange range, Instant now, const Strings& labels,
                const std::function<void(const UsageRow&)>& visit) {
  const bool by_id = !selector.ids.empty();
  const bool selects_all = !by_id && selector.terms.empty();
  const bool needs_job = !selects_all || are_of_job(labels);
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
    return select_attempts(
        labels, by_id ? "job CROSS JOIN attempt a ON a.job = job.id" : attempt_tables(index, needs_job), end);
  };
  ledger.transact([&] {
    const bool has_blocks = selects_all && usage_blocks_serve(ledger, labels);
    if (by_id || (!has_blocks && needs_job && !range_is_narrow(ledger, range))) {
      run(attempts(""), "a.started < ?2 AND +a.ended >= ?1");
    } else {
      has_blocks ? scan_blocks_and_gaps(ledger, range, labels, visit)
                 : run(attempts("INDEXED BY attempt_by_end"),
                       "a.started < ?2 AND a.ended >= ?1 AND a.ended < ?2 + 86400");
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

void scan_attempts_by_end(Ledger& ledger, TimeRange ends, const Strings& labels,
                          const std::function<void(const UsageRow&)>& visit) {
  const std::string tables = attempt_tables("INDEXED BY attempt_by_end", are_of_job(labels));
  Query rows = ledger.query(select_attempts(labels, tables) + " WHERE a.ended >= ? AND a.ended < ?",
                            ends.since, ends.until);
  visit_usage_rows(rows, labels.size(), visit);
}

}  // namespace rq
