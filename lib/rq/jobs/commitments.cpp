#include "rq/jobs/commitments.hpp"

#include <fmt/format.h>

#include "rq/friction/sampling.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/model/apportion.hpp"
#include "rq/plan/rank.hpp"

namespace rq {
namespace {

constexpr std::size_t max_remembered_answers = 1000;
constexpr Count most_deferred_counted = 2000;

void count_holding(LimitBook& book, const Holding& held) {
  const auto jobs = static_cast<double>(held.jobs);
  const Amounts amounts{{static_cast<double>(held.cores), static_cast<double>(held.mem.count()),
                         static_cast<double>(held.gpus), jobs, held.state == State::running ? 0 : jobs,
                         held.core_hours, held.gpu_hours, held.charge}};
  const Labels labels{held.queue, held.job_class, held.account, held.user};
  book.commit(labels, amounts);
  if (!held.update_queue.empty()) book.commit_move(labels, held.update_queue, amounts);
}

void count_spending(Session& session, LimitBook& book, const Limit& budget, Instant now) {
  const TimeRange period = budget.period->around(now);
  const Selector mine = Selector{}.where("site", {session.site()}).where("source", {"rq", "imported"});
  scan_usage(session.ledger(), mine, period, now, {"queue", "class", "account", "user"},
             [&](const UsageRow& row) {
               const double rate = budget.measure == Measure::core_hours  ? static_cast<double>(row.cores)
                                   : budget.measure == Measure::gpu_hours ? static_cast<double>(row.gpus)
                                                                          : row.hourly_charge;
               const Seconds used{apportion(row.elapsed.count(), row.started, row.ended, period)};
               book.spend(budget, {row.labels[0], row.labels[1], row.labels[2], row.labels[3]},
                          rate * to_hours(used));
             });
}

template <typename Amount>
Advisor::Advice<Amount> advise(const Learner<Amount>& learner, std::optional<Bytes> input,
                               std::map<std::optional<Bytes>, Advisor::Advice<Amount>>& answers) {
  if (const auto known = answers.find(input); known != answers.end()) return known->second;
  if (answers.size() >= max_remembered_answers) answers.clear();
  const Recommendation<Amount> found = learner.recommend(input);
  if (!found.amount) return answers[input] = {.basis = found.rule};
  return answers[input] = {found.amount,
                           fmt::format("the history of {} ({}; about {:.1f}% may need more)",
                                       counted(found.samples, "job"), found.rule, found.failure_rate * 100)};
}

}  // namespace

LimitBook empty_book(Session& session, Instant now) {
  const Profile& profile = session.profile();
  if (profile.limits.empty()) return LimitBook(profile);
  return LimitBook(profile, {.time_of_week = time_of_week(now), .others_waiting = [&](const Limit& limit) {
                               return others_waiting(session, limit, now);
                             }});
}

void count_commitments(Session& session, LimitBook& book, Instant now) {
  book.clear_counts();
  const Profile& profile = session.profile();
  if ((profile.limits.empty() && !load_can_decide(profile)) || !session.has_ledger()) return;
  const std::string& site = session.site();
  session.ledger().transact([&] {
    for (const Holding& held : holdings(session.ledger(), site, now)) {
      if (is_committed(held.state)) count_holding(book, held);
    }
    for (const Limit& limit : profile.limits) {
      if (limit.period) count_spending(session, book, limit, now);
    }
  });
}

void keep_room_for_deferred(Session& session, LimitBook& book) {
  if (session.profile().limits.empty()) return;
  for (const Job& job : deferred_jobs(session.ledger(), session.site(), 0, most_deferred_counted)) {
    if (job.reason != waits_for_room) continue;
    const Labels labels{job.queue, job.job_class, job.account, job.user};
    if (book.room_for(labels, job.footprint) == Room::free) {
      book.commit(labels, amounts_of(job.footprint));
    } else {
      book.reserve_turn(labels, job.footprint);
    }
  }
}

LimitBook current_book(Session& session, Instant now) {
  LimitBook book = empty_book(session, now);
  count_commitments(session, book, now);
  return book;
}

ClassLearners::ClassLearners(const SizingSettings& settings)
    : mem({.failure_cost = settings.failure_cost}), time({.failure_cost = settings.failure_cost}) {}

void ClassLearners::add(const PastAttempt& past) {
  const Run& run = past.run;
  const auto on_a_node = [&](std::optional<Bytes> total) {
    return Bytes{ceil_div(total.value_or(Bytes{}).count(), std::max<Count>(run.nodes.value_or(1), 1))};
  };
  if (run.state == State::out_of_memory) {
    mem.add({past.input, on_a_node(run.mem ? run.mem : run.peak_mem), run.elapsed, true});
  } else if (run.state == State::timeout) {
    time.add({past.input, past.time_limit.value_or(run.elapsed), run.elapsed, true});
  } else if (run.state == State::completed) {
    mem.add({past.input, on_a_node(run.peak_mem), run.elapsed});
    time.add({past.input, std::max(run.elapsed, 1s), run.elapsed});
  }
}

LedgerAdvisor::Lessons& LedgerAdvisor::lessons(const std::string& job_class) {
  if (const auto known = by_class_.find(job_class); known != by_class_.end()) return known->second;
  if (by_class_.size() >= max_remembered_answers) by_class_.clear();
  Lessons learned{.learners = ClassLearners(session_.settings().sizing)};
  if (session_.has_ledger()) {
    const std::string& site = session_.site();
    // More than the window, since not every attempt measures both memory and time.
    for (const PastAttempt& past : class_history(session_.ledger(), site, job_class, 2 * sizing_window)) {
      learned.learners.add(past);
    }
  }
  return by_class_.emplace(job_class, std::move(learned)).first->second;
}

Advisor::Advice<Bytes> LedgerAdvisor::mem(const std::string& job_class, std::optional<Bytes> input) {
  Lessons& known = lessons(job_class);
  return advise(known.learners.mem, input, known.mem);
}

Advisor::Advice<Seconds> LedgerAdvisor::time(const std::string& job_class, std::optional<Bytes> input) {
  Lessons& known = lessons(job_class);
  return advise(known.learners.time, input, known.time);
}

}  // namespace rq
