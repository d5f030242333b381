#include "rq/jobs/commitments.hpp"

#include "rq/friction/sampling.hpp"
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

void count_budgets(const Site& site, LimitBook& book, Instant now) {
  for (const Limit& limit : site.profile().limits) {
    if (!limit.period) continue;
    const Instant since = limit.period->around(now).since;
    count_spending(book, limit, spending_since(site.history(), site.name(), limit.period->text, since, now));
  }
}

}  // namespace

void count_spending(LimitBook& book, const Limit& budget, const Spending& spending) {
  for (const auto& [labels, spent] : spending) {
    const double seconds = budget.measure == Measure::core_hours  ? spent.cores
                           : budget.measure == Measure::gpu_hours ? spent.gpus
                                                                  : spent.charge;
    book.spend(budget, {labels[0], labels[1], labels[2], labels[3]}, seconds / 3600);
  }
}

LimitBook empty_book(const Site& site, Instant now) {
  const Profile& profile = site.profile();
  if (profile.limits.empty()) return LimitBook(profile);
  return LimitBook(profile, {.time_of_week = time_of_week(now), .others_waiting = [&](const Limit& limit) {
                               return others_waiting(site, limit, now);
                             }});
}

LimitBook book_of_spending(const Site& site, Instant now) {
  LimitBook book = empty_book(site, now);
  count_budgets(site, book, now);
  return book;
}

void count_commitments(const Site& site, LimitBook& book, Instant now) {
  book.clear_counts();
  const Profile& profile = site.profile();
  if ((profile.limits.empty() && !load_can_decide(profile)) || !site.ledger().exists()) return;
  site.ledger().transact([&] {
    for (const Holding& held : holdings(site.ledger(), site.name(), now)) {
      if (is_committed(held.state)) count_holding(book, profile, held);
    }
    count_budgets(site, book, now);
  });
}

void RoomKeeper::keep_room(const Site& site, LimitBook& book, Count priority) {
  if (site.profile().limits.empty() || priority >= counted_down_to_) return;
  counted_down_to_ = priority;
  if (!turns_) turns_.emplace(site.ledger(), site.name());
  for (; counted_ < most_deferred_counted; ++counted_) {
    const std::optional<Job> job = turns_->current();
    if (!job || job->priority < priority) return;
    const Labels labels{job->queue, job->job_class, job->account, job->user, nullptr, job->qos};
    if (job->reason.kind != Reason::Kind::limit_full) {
      turns_->close_line(*job);
    } else if (book.room_for(labels, job->footprint) != Room::free) {
      turns_->close_line(*job, book.reserve_turn(labels, job->footprint));
    } else {
      book.commit(labels, amounts_of(job->footprint));
      turns_->advance();
    }
  }
}

LimitBook current_book(const Site& site, Instant now) {
  LimitBook book = empty_book(site, now);
  count_commitments(site, book, now);
  return book;
}

}  // namespace rq
