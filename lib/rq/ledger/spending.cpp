#include "rq/ledger/spending.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "rq/ledger/daily_totals.hpp"
#include "rq/model/apportion.hpp"

namespace rq {
namespace {

/// Moving a rolling period's start reads a day of attempts, so it moves in this many steps of its length.
constexpr Count steps_in_a_period = 10'000;

constexpr std::string_view attempt_amounts =
    "a.cores, a.gpus, a.hourly_charge, a.queue, job.class, job.account, job.user";

// The row goes on with an attempt's start, end and elapsed time, and then with `attempt_amounts`.
void add_row(Spending& spending, Query& row, TimeRange range, double sign) {
  const auto started = row.get<Instant>();
  const auto ended = row.get<Instant>();
  const double seconds = sign * static_cast<double>(apportion(row.get<Count>(), started, ended, range));
  Spent rate;
  Spending::key_type labels;
  row.read(rate.cores, rate.gpus, rate.charge, labels[0], labels[1], labels[2], labels[3]);
  Spent& spent = spending[labels];
  spent.cores += rate.cores * seconds;
  spent.gpus += rate.gpus * seconds;
  spent.charge += rate.charge * seconds;
}

void add_ended(Ledger& ledger, const std::string& site, TimeRange range, double sign, Spending& spending) {
  // The indexes are explained in the schema.
  for (const auto& [index, end] :
       {std::pair{"attempt_by_end", "a.ended >= ?2 AND a.ended < ?3 + 86400"},
        {"attempt_long", "a.ended >= ?3 + 86400 AND a.ended - a.started > 86400"}}) {
    Query rows = ledger.query(
        fmt::format(
            "SELECT a.started, a.ended, a.elapsed_s, {} FROM attempt a INDEXED BY {} CROSS JOIN job ON"
            " job.id = a.job WHERE site = ?1 AND source != 'others' AND a.started < ?3 AND {}",
            attempt_amounts, index, end),
        site, range.since, range.until);
    while (rows.next()) add_row(spending, rows, range, sign);
  }
  scan_daily_totals(ledger, {}, range, [&](const DailyTotal& total) {
    if (total.site != site || total.source == "others") return;
    const double share = sign * total.share_in(range);
    Spent& spent = spending[{total.queue, total.job_class, total.account, total.user}];
    spent.cores += share * total.core_seconds;
    spent.gpus += share * total.gpu_seconds;
    spent.charge += share * total.charge_seconds;
  });
}

void add_running(Ledger& ledger, const std::string& site, TimeRange range, Instant now, Spending& spending) {
  Query rows = ledger.query(
      fmt::format(
          "SELECT a.started, max(?2, a.seen), a.elapsed_s + max(?2 - a.seen, 0), {} FROM attempt a"
          " CROSS JOIN job ON job.id = a.job WHERE site = ?1 AND source != 'others' AND a.ended IS NULL",
          attempt_amounts),
      site, now);
  while (rows.next()) add_row(spending, rows, range, 1);
}

void add_to_total(Ledger& ledger, std::int64_t period, const Spending& spending) {
  for (const auto& [labels, spent] : spending) {
    ledger.run(
        "INSERT INTO spending VALUES (?, ifnull(?, ''), ifnull(?, ''), ifnull(?, ''), ifnull(?, ''), ?, ?, ?)"
        " ON CONFLICT (period, queue, class, account, user) DO UPDATE SET core_s = core_s + excluded.core_s,"
        " gpu_s = gpu_s + excluded.gpu_s, charge_s = charge_s + excluded.charge_s",
        period, labels[0], labels[1], labels[2], labels[3], spent.cores, spent.gpus, spent.charge);
  }
}

void count_job(Ledger& ledger, JobId job, double sign) {
  static const std::string sql = fmt::format(
      "SELECT p.id, p.since, a.started, a.ended, a.elapsed_s, {} FROM spending_period p CROSS JOIN job CROSS"
      " JOIN attempt a WHERE job.id = ?1 AND job.site = p.site AND source != 'others' AND a.job = ?1"
      " AND +a.ended >= p.since",
      attempt_amounts);
  std::map<std::int64_t, Spending> by_period;
  for (Query rows = ledger.query(sql, job); rows.next();) {
    Spending& spending = by_period[rows.get<std::int64_t>()];
    add_row(spending, rows, {rows.get<Instant>(), distant_future}, sign);
  }
  for (const auto& [period, spending] : by_period) add_to_total(ledger, period, spending);
}

Spending stored_total(Ledger& ledger, std::int64_t period) {
  Spending spending;
  Query rows = ledger.query(
      "SELECT queue, class, account, user, core_s, gpu_s, charge_s FROM spending WHERE period = ?", period);
  while (rows.next()) {
    Spending::key_type labels;
    rows.read(labels[0], labels[1], labels[2], labels[3]);
    Spent& spent = spending[labels];
    rows.read(spent.cores, spent.gpus, spent.charge);
  }
  return spending;
}

}  // namespace

Spending spending_since(Ledger& ledger, const std::string& site, const std::string& period, Instant since,
                        Instant now) {
  Spending spending;
  ledger.transact([&] {
    std::optional<std::int64_t> id;
    Instant kept_since = distant_past;
    if (Query row =
            ledger.query("SELECT id, since FROM spending_period WHERE site = ? AND period = ?", site, period);
        row.next())
      row.read(id, kept_since);
    // Early in a new period, adding it up is less work than taking the old one off.
    const bool starts_anew = !id || since - kept_since > now - since;
    const bool moves =
        since < kept_since || (!starts_anew && since - kept_since > (now - since) / steps_in_a_period);
    if (starts_anew) {
      add_ended(ledger, site, {since, distant_future}, 1, spending);
    } else {
      spending = stored_total(ledger, *id);
      const auto [first, last] = std::minmax(since, kept_since);
      if (moves) add_ended(ledger, site, {first, last}, since > kept_since ? -1 : 1, spending);
    }
    // Sums of charges leave rounding noise where all has been taken off again. A total below zero is no
    // noise: what a running pack has lent to its tasks is in it, and the pack itself is not yet.
    std::erase_if(spending, [](const auto& entry) {
      const Spent& spent = entry.second;
      return std::abs(spent.cores) < 0.5 && std::abs(spent.gpus) < 0.5 && std::abs(spent.charge) < 1e-3;
    });
    if (ledger.is_writable() && (starts_anew || moves)) {
      ledger.run("DELETE FROM spending WHERE period = ?", id);
      ledger.run("REPLACE INTO spending_period VALUES (?, ?, ?, ?)", id, site, period, since);
      add_to_total(ledger, ledger.last_row_id(), spending);
    }
    add_running(ledger, site, {since, distant_future}, now, spending);
  });
  return spending;
}

Spending spending_within(Ledger& ledger, const std::string& site, TimeRange range, Instant now) {
  Spending spending;
  ledger.transact([&] {
    add_ended(ledger, site, range, 1, spending);
    add_running(ledger, site, range, now, spending);
  });
  return spending;
}

void forget_spending(Ledger& ledger, Instant before) {
  ledger.run("DELETE FROM spending WHERE period IN (SELECT id FROM spending_period WHERE since < ?)", before);
  ledger.run("DELETE FROM spending_period WHERE since < ?", before);
}

bool has_running_totals(Ledger& ledger) {
  return ledger.value<bool>("SELECT 1 FROM spending_period").has_value();
}

void add_spending(Ledger& ledger, JobId job) { count_job(ledger, job, 1); }

void keeping_spending(Ledger& ledger, JobId job, const std::function<void()>& change) {
  ledger.transact([&] {
    count_job(ledger, job, -1);
    change();
    count_job(ledger, job, 1);
  });
}

}  // namespace rq
