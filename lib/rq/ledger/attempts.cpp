#include "rq/ledger/attempts.hpp"

#include <set>

#include <fmt/format.h>

#include "rq/ledger/bulk_insert.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/ledger/usage_blocks.hpp"

namespace rq {
namespace {

constexpr std::string_view attempt_column_list =
    "started, ended, seen, elapsed_s, cores, gpus, hourly_charge, cpu_ms, queue, state, interrupted, "
    "exit_code, nodes, mem_bytes, time_s, peak_mem_bytes, submission, task_index, node_peak_mem_bytes, "
    "gpu_ms, peak_gpu_mem_bytes, billing, start_number, traced, node, output, error, measured_node, "
    "continued";

template <typename AnyAttempt, typename Use>
void attempt_columns(AnyAttempt& attempt, Use use) {
  auto& run = attempt.run;
  use(run.started, run.ended, attempt.seen, run.elapsed, run.cores, run.gpus, attempt.hourly_charge, run.cpu,
      attempt.queue, run.state, run.interrupted, run.exit_code, run.nodes, run.mem, attempt.time_limit,
      run.peak_mem, attempt.submission, attempt.task_index, run.node_peak_mem, run.gpu_time, run.peak_gpu_mem,
      run.billing, run.start_number, run.is_traced, run.node, attempt.output, attempt.error,
      run.measured_node, attempt.is_continued);
}

const Strings& all_attempt_columns() {
  static const Strings columns = concat({"number", "job"}, word_list(attempt_column_list, ", "));
  return columns;
}

// Attempts count up from 1, and loans down from 0.
void insert_attempt_rows(Ledger& ledger, JobId job, const std::vector<Attempt>& attempts, Count first,
                         Count step) {
  static const std::string sql =
      fmt::format("INSERT OR FAIL INTO attempt ({}) VALUES ({})", join(all_attempt_columns(), ","),
                  join(Strings(all_attempt_columns().size(), "?"), ","));
  for (Count number = first; const Attempt& attempt : attempts) {
    attempt_columns(attempt, [&](const auto&... fields) { ledger.run(sql, number, job, fields...); });
    if (attempt.run.ended) drop_usage_block(ledger, *attempt.run.ended);
    number += step;
  }
}

std::vector<Attempt> read_attempts(Query rows) {
  std::vector<Attempt> attempts;
  while (rows.next())
    attempt_columns(attempts.emplace_back(), [&](auto&... fields) { rows.read(fields...); });
  return attempts;
}

}  // namespace

std::vector<Attempt> attempts_of(Ledger& ledger, JobId job) {
  static const std::string sql =
      fmt::format("SELECT {} FROM attempt WHERE job = ? AND number > 0 ORDER BY number", attempt_column_list);
  return read_attempts(ledger.query(sql, job));
}

void save_attempts(Ledger& ledger, JobId job, const std::vector<Attempt>& attempts) {
  keeping_spending(ledger, job, [&] {
    drop_usage_blocks_of(ledger, job);
    ledger.run("DELETE FROM attempt WHERE job = ? AND number > 0", job);
    insert_attempt_rows(ledger, job, attempts, 1, 1);
  });
}

void insert_attempts(Ledger& ledger, JobId job, const std::vector<Attempt>& attempts) {
  insert_attempt_rows(ledger, job, attempts, 1, 1);
  add_spending(ledger, job);
}

std::vector<Attempt> loans_of(Ledger& ledger, const Job& job) {
  if (!job.is_pack()) return {};
  return read_attempts(
      ledger.query(fmt::format("SELECT {} FROM attempt WHERE job = ? AND number <= 0 ORDER BY number DESC",
                               attempt_column_list),
                   job.id));
}

void save_loans(Ledger& ledger, const Job& job, const std::vector<Attempt>& loans) {
  if (!job.is_pack()) return;
  keeping_spending(ledger, job.id, [&] {
    drop_usage_blocks_of(ledger, job.id);
    ledger.run("DELETE FROM attempt WHERE job = ? AND number <= 0", job.id);
    insert_attempt_rows(ledger, job.id, loans, 0, -1);
  });
}

void insert_attempts(Ledger& ledger, std::span<JobWithAttempts* const> jobs) {
  struct Row {
    Count number = 0;
    JobId job = 0;
    const Attempt* attempt = nullptr;
  };
  std::vector<Row> rows;
  std::set<std::chrono::sys_days> days;
  for (const JobWithAttempts* one : jobs) {
    for (Count number = 0; const Attempt& attempt : one->attempts) {
      rows.push_back({++number, one->job.id, &attempt});
      if (attempt.run.ended) days.insert(std::chrono::floor<std::chrono::days>(*attempt.run.ended));
    }
  }
  insert_in_bulk(ledger, "attempt", all_attempt_columns(), rows.size(),
                 [&](std::size_t at, const auto& take) {
                   take(rows[at].number);
                   take(rows[at].job);
                   attempt_columns(*rows[at].attempt, [&](const auto&... fields) { (take(fields), ...); });
                 });
  for (const Instant day : days) drop_usage_block(ledger, day);
  if (!has_running_totals(ledger)) return;
  for (const JobWithAttempts* one : jobs) add_spending(ledger, one->job.id);
}

}  // namespace rq
