#include "rq/jobs/commitments.hpp"

#include <fmt/format.h>

#include "rq/friction/sampling.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/apportion.hpp"
#include "rq/plan/open_choices.hpp"
#include "rq/plan/rank.hpp"

namespace rq {
namespace {

constexpr Count most_deferred_counted = 2000;

void count_holding(LimitBook& book, const Profile& profile, const Holding& held) {
  const auto jobs = static_cast<double>(held.jobs);
  const Amounts amounts{{static_cast<double>(held.cores), static_cast<double>(held.mem.count()),
                         static_cast<double>(held.gpus), jobs, held.state == State::running ? 0 : jobs,
                         held.core_hours, held.gpu_hours, held.charge}};
  const Strings listed = queues_using(profile, held.listed_partitions);
  const Labels labels{held.queue, held.job_class, held.account, held.user, &listed, held.qos};
  book.commit(labels, amounts);
  if (!held.update_queue.empty()) book.commit_move(labels, held.update_queue, amounts);
}

void count_spending(const Site& site, LimitBook& book, const Limit& budget, Instant now) {
  const TimeRange period = budget.period->around(now);
  const Selector mine = Selector{}.where("site", {site.name()}).where("source", {"rq", "imported"});
  scan_usage(site.history(), mine, period, now, {"queue", "class", "account", "user"},
             [&](const UsageRow& row) {
               const double rate = budget.measure == Measure::core_hours  ? static_cast<double>(row.cores)
                                   : budget.measure == Measure::gpu_hours ? static_cast<double>(row.gpus)
                                                                          : row.hourly_charge;
               const Seconds used{apportion(row.elapsed.count(), row.started, row.ended, period)};
               book.spend(budget, {row.labels[0], row.labels[1], row.labels[2], row.labels[3]},
                          rate * to_hours(used));
             });
}

}  // namespace

LimitBook empty_book(const Site& site, Instant now) {
  const Profile& profile = site.profile();
  if (profile.limits.empty()) return LimitBook(profile);
  return LimitBook(profile, {.time_of_week = time_of_week(now), .others_waiting = [&](const Limit& limit) {
                               return others_waiting(site, limit, now);
                             }});
}

void count_commitments(const Site& site, LimitBook& book, Instant now) {
  book.clear_counts();
  const Profile& profile = site.profile();
  if ((profile.limits.empty() && !load_can_decide(profile)) || !site.ledger().exists()) return;
  const std::string& site_name = site.name();
  site.ledger().transact([&] {
    for (const Holding& held : holdings(site.ledger(), site_name, now)) {
      if (is_committed(held.state)) count_holding(book, profile, held);
    }
    for (const Limit& limit : profile.limits) {
      if (limit.period) count_spending(site, book, limit, now);
    }
  });
}

void keep_room_for_deferred(const Site& site, LimitBook& book) {
  if (site.profile().limits.empty()) return;
  for (const Job& job : deferred_jobs(site.ledger(), site.name(), 0, most_deferred_counted)) {
    if (job.reason.kind != Reason::Kind::limit_full) continue;
    const Labels labels{job.queue, job.job_class, job.account, job.user, nullptr, job.qos};
    if (book.room_for(labels, job.footprint) == Room::free) {
      book.commit(labels, amounts_of(job.footprint));
    } else {
      book.reserve_turn(labels, job.footprint);
    }
  }
}

LimitBook current_book(const Site& site, Instant now) {
  LimitBook book = empty_book(site, now);
  count_commitments(site, book, now);
  return book;
}

}  // namespace rq
