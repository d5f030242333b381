#include "rq/ledger/daily_totals.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"

namespace rq {
namespace {

constexpr std::string_view daily_column_list =
    "site, source, user, account, class, queue, pool, state, day, seen_before, in_queue_before, started, "
    "ended, "
    "pruned_until, jobs, core_s, gpu_s, charge_s, cpu_ms";

template <typename AnyTotal, typename Use>
void daily_columns(AnyTotal& total, Use use) {
  use(total.site, total.source, total.user, total.account, total.job_class, total.queue, total.pool,
      total.state, total.day, total.seen_before, total.in_queue_before, total.started, total.ended,
      total.pruned_until, total.jobs, total.core_seconds, total.gpu_seconds, total.charge_seconds,
      total.cpu_ms);
}

}  // namespace

std::string_view DailyKey::label(std::string_view name) const {
  for (const auto& [column, member] : {std::pair{"site", &DailyKey::site},
                                       {"source", &DailyKey::source},
                                       {"user", &DailyKey::user},
                                       {"account", &DailyKey::account},
                                       {"class", &DailyKey::job_class},
                                       {"queue", &DailyKey::queue},
                                       {"pool", &DailyKey::pool},
                                       {"state", &DailyKey::state}}) {
    if (name == column) return this->*member;
  }
  return {};
}

double DailyAmounts::share_in(TimeRange range) const {
  if (ended <= started) return range.contains(started) ? 1 : 0;
  const Seconds within = std::min(ended, range.until) - std::max(started, range.since);
  return std::max(0.0, std::chrono::duration<double>(within) / (ended - started));
}

void insert_daily_total(Ledger& ledger, const DailyTotal& total) {
  static const std::string sql = fmt::format("INSERT INTO daily_total ({}) VALUES ({})", daily_column_list,
                                             join(Strings(split(daily_column_list, ',').size(), "?"), ","));
  daily_columns(total, [&](const auto&... fields) { ledger.run(sql, fields...); });
}

void scan_daily_totals(Ledger& ledger, const Selector& selector, TimeRange range,
                       const std::function<void(const DailyTotal&)>& visit) {
  if (!selector.ids.empty()) return;
  Query rows = ledger.query(
      fmt::format("SELECT {} FROM (SELECT *, NULL id, NULL name, NULL key, NULL job_id, NULL submission FROM"
                  " daily_total) job WHERE ended >= ? AND started < ? AND {} ORDER BY ended",
                  daily_column_list, selector_sql(selector)),
      range.since, range.until);
  bind_selector(rows, selector);
  for (DailyTotal total; rows.next(); visit(total))
    daily_columns(total, [&](auto&... fields) { rows.read(fields...); });
}

std::optional<Instant> pruned_until(Ledger& ledger, TimeRange range) {
  return ledger.value<Instant>("SELECT max(pruned_until) FROM daily_total WHERE ended >= ? AND started < ?",
                               range.since, range.until);
}

bool has_daily_totals(Ledger& ledger) { return ledger.value<bool>("SELECT 1 FROM daily_total").has_value(); }

bool is_in_daily_totals(Ledger& ledger, const Job& job, const std::vector<Attempt>& attempts) {
  const Instant began = attempts.empty() ? job.submitted : attempts.front().run.started;
  // Sources differ a little on when a job began. No local day is as long as two.
  static const std::string sql =
      "SELECT 1 FROM daily_total WHERE ended BETWEEN ?1 - 60 AND ?1 + 2 * 86400 AND started <= ?1 + 60"
      " AND site = ?2 AND user IS ?3 AND pruned_until > ?4 LIMIT 1";
  return ledger.value<bool>(sql, began, job.site, job.user, job.ended.value_or(began)).has_value();
}

}  // namespace rq
