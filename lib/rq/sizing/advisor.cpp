#include "rq/sizing/advisor.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace rq {
namespace {

constexpr std::size_t max_remembered_answers = 1000;

template <typename Amount>
Advisor::Advice<Amount> advise(const Learner<Amount>& learner, std::optional<Bytes> input,
                               std::map<std::optional<Bytes>, Advisor::Advice<Amount>>& answers) {
  if (const auto known = answers.find(input); known != answers.end()) return known->second;
  if (answers.size() >= max_remembered_answers) answers.clear();
  const Recommendation<Amount> found = learner.recommend(input);
  if (!found.amount) return answers[input] = {.basis = found.rule};
  return answers[input] = {found.amount,
                           fmt::format("the history of {} ({}; about {:.1f}% may need more)",
                                       counted(found.samples, "job"), found.rule, found.failure_rate * 100),
                           found.ceiling};
}

}  // namespace

ClassLearners::ClassLearners(const SizingSettings& settings) : mem(settings), time(settings) {}

void ClassLearners::add(const PastAttempt& past) {
  const Run& run = past.run;
  const std::optional<Bytes> limit = past.node_limit();
  const Bytes peak = past.node_peak().value_or(Bytes{});
  if (run.state == State::out_of_memory) {
    mem.add({past.input, limit.value_or(peak), run.elapsed, true, {}, past.measured_later});
  } else if (run.state == State::timeout) {
    time.add({past.input, past.time_limit.value_or(run.elapsed), run.elapsed, true});
  } else if (run.state == State::completed) {
    mem.add({past.input, peak, run.elapsed, false, limit});
    time.add({past.input, std::max(run.elapsed, 1s), run.elapsed});
  }
}

LedgerAdvisor::LearnedClass& LedgerAdvisor::learned_class(const std::string& job_class) {
  if (const auto known = by_class_.find(job_class); known != by_class_.end()) return known->second;
  if (by_class_.size() >= max_remembered_answers) by_class_.clear();
  LearnedClass learned{.learners = ClassLearners(settings_)};
  if (ledger_.exists()) {
    for (const PastAttempt& past : class_history(ledger_, site_, job_class)) {
      learned.learners.add(past);
    }
    if (!workload_) workload_ = recent_workload(ledger_, site_);
    learned.learners.mem.set_typical_job(workload_->typical_job());
  }
  return by_class_.emplace(job_class, std::move(learned)).first->second;
}

Advisor::Advice<Bytes> LedgerAdvisor::mem(const std::string& job_class, std::optional<Bytes> input) {
  LearnedClass& known = learned_class(job_class);
  return advise(known.learners.mem, input, known.mem);
}

Advisor::Advice<Seconds> LedgerAdvisor::time(const std::string& job_class, std::optional<Bytes> input) {
  LearnedClass& known = learned_class(job_class);
  return advise(known.learners.time, input, known.time);
}

}  // namespace rq
