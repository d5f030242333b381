#include "rq/sizing/class_advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/bisect.hpp"
#include "rq/plan/planner.hpp"

namespace rq {
namespace {

constexpr std::size_t most_advice_remembered = 20'000;

std::vector<CoreSample> core_samples(const std::vector<PastAttempt>& history) {
  std::vector<CoreSample> samples;
  for (const PastAttempt& past : history) {
    const Run& run = past.run;
    if (run.state != State::completed || !run.cpu || !run.cores) continue;
    const RunShape shape = RunShape::of(past);
    samples.push_back({std::chrono::duration<double>(*run.cpu) / static_cast<double>(shape.nodes),
                       run.elapsed, shape.cores});
  }
  return samples;
}

bool is_formula(const std::optional<Expression>& value) {
  constexpr std::array variables{Variable::input, Variable::cores, Variable::gpus, Variable::mem};
  return value && std::ranges::any_of(variables, [&](Variable variable) { return value->uses(variable); });
}

// Later layers override earlier ones. Whatever a rule sets depends on its condition.
void read_layer(ClassAdvice& advice, const Layer& layer, bool is_conditional) {
  const auto read = [&](SizedBy& by, Computed value, bool learns, bool follows_layout) {
    if (!learns && !follows_layout && !layer[value]) return;
    const bool varies = is_conditional || follows_layout || is_formula(layer[value]);
    by = learns && !is_conditional ? SizedBy::history : varies ? SizedBy::formula : SizedBy::constant;
  };
  read(advice.mem_by, Computed::mem, layer.auto_mem, layer[Computed::mem_per_core].has_value());
  read(advice.time_by, Computed::time, layer.auto_time, false);
  read(advice.cores_by, Computed::cores, false, layer[Computed::cores_per_task] || layer[Computed::tasks]);
  if (layer.retry) advice.is_retried = *layer.retry > 0;
}

void read_profile_of_class(ClassAdvice& advice, const Profile& profile, const std::string& name) {
  read_layer(advice, profile.defaults, false);
  // A default such as 2G a core is not the class's own choice.
  for (SizedBy* const by : {&advice.mem_by, &advice.time_by, &advice.cores_by}) {
    if (*by == SizedBy::formula) *by = SizedBy::constant;
  }
  if (name.empty()) return;
  const auto classes = profile.classes.matching(name);
  for (const JobClass* const job_class : classes) read_layer(advice, job_class->layer, false);
  for (const JobClass* const job_class : classes) {
    for (const Rule& rule : job_class->rules) read_layer(advice, rule.layer, rule.when.has_value());
  }
}

// As the planner would answer for these flags. A queue that cuts the request down does not count.
bool some_queue_takes(const Profile& profile, const std::string& job_class, const RunShape& shape) {
  const Request request{.flags = {.nodes = shape.nodes,
                                  .cores = shape.cores,
                                  .mem = shape.mem,
                                  .gpus = shape.gpus,
                                  .time = shape.time},
                        .job_class = job_class,
                        .input = Bytes{}};
  try {
    const Placement placement = place(profile, resolve(profile, request), LimitBook(profile));
    return placement.status != Placed::no_fit && placement.grant.mem >= shape.mem &&
           placement.grant.time >= shape.time;
  } catch (const InputError&) {
    return false;
  }
}

template <typename Amount, typename Spell>
void lower_to(Recommendation<Amount>& advice, Amount most, Spell spell) {
  if (advice.amount <= most) return;
  advice.rule += fmt::format("; lowered from {} to the most that a queue takes", spell(*advice.amount));
  advice.amount = most;
}

}  // namespace

RunShape RunShape::of(const PastAttempt& past) {
  const Run& run = past.run;
  const Count nodes = std::max<Count>(run.nodes.value_or(1), 1);
  return {nodes, std::max<Count>(ceil_div(run.cores.value_or(1), nodes), 1),
          ceil_div(run.gpus.value_or(0), nodes), past.node_limit(), past.time_limit};
}

const ClassAdvice& AdviceSource::of(const SiteClass& job_class) {
  std::pair key{job_class.site, job_class.name};
  if (const auto known = classes_.find(key); known != classes_.end()) return known->second;
  if (classes_.size() >= most_advice_remembered) classes_.clear();
  return classes_.emplace(std::move(key), for_input(job_class, std::nullopt)).first->second;
}

const ClassLearners& AdviceSource::learners(const SiteClass& job_class) {
  return advisors_.try_emplace(job_class.site, ledger_, job_class.site, profile_.sizing)
      .first->second.learners(job_class.name);
}

ClassAdvice AdviceSource::for_input(const SiteClass& job_class, std::optional<Bytes> input) {
  const std::vector<PastAttempt> history = class_history(ledger_, job_class.site, job_class.name);
  // Most classes of an import have a run or two, and are not worth a second reading.
  ClassLearners few(profile_.sizing);
  const bool has_few = std::ssize(history) < min_sizing_samples;
  for (std::size_t at = 0; has_few && at < history.size(); ++at) few.add(history[at]);
  const ClassLearners& learned = has_few ? few : learners(job_class);
  ClassAdvice advice{learned.mem.recommend(input), learned.time.recommend(input),
                     recommend_cores(core_samples(history))};
  read_profile_of_class(advice, profile_, job_class.name);
  if (history.empty()) return advice;
  advice.has_inputs = std::ranges::any_of(history, [&](const PastAttempt& past) {
    return past.input && history.back().input && past.input != history.back().input;
  });
  const RunShape latest = RunShape::of(history.back());
  if (advice.mem.amount)
    lower_to(advice.mem, most_that_fits(job_class, latest, *advice.mem.amount), readable_bytes);
  if (advice.time.amount)
    lower_to(advice.time, most_that_fits(job_class, latest, *advice.time.amount), format_duration);
  return advice;
}

Bytes AdviceSource::most_that_fits(const SiteClass& job_class, const RunShape& shape, Bytes wanted) {
  return fitted(job_class, shape, &RunShape::mem, wanted, MiB);
}

Seconds AdviceSource::most_that_fits(const SiteClass& job_class, const RunShape& shape, Seconds wanted) {
  return fitted(job_class, shape, &RunShape::time, wanted, Seconds{1min});
}

template <typename Amount>
Amount AdviceSource::fitted(const SiteClass& job_class, const RunShape& shape,
                            std::optional<Amount> RunShape::* part, Amount wanted, Amount step) {
  const Profile* const profile = profile_with_queues(job_class.site, wanted > shape.*part);
  if (profile == nullptr) return wanted;
  RunShape tried = shape;
  tried.*part = wanted;
  if (fitted_.size() >= most_advice_remembered) fitted_.clear();
  const auto [entry, is_new] =
      fitted_.try_emplace({job_class.site, job_class.name, shape, tried}, wanted.count());
  if (!is_new) return Amount{entry->second};
  const auto fits = [&](std::int64_t amount) {
    tried.*part = Amount{amount};
    return some_queue_takes(*profile, job_class.name, tried);
  };
  if (fits(wanted.count())) return wanted;
  // The other of memory and time may be what does not fit, since it has had its margin already.
  if (!fits(std::min(wanted, (shape.*part).value_or(step)).count()) && !fits(step.count())) {
    tried = {shape.nodes, shape.cores, shape.gpus};
    if (fits(wanted.count()) || !fits(step.count())) return wanted;
  }
  const Count taken = largest_passing((tried.*part).value_or(step).count() / step.count(),
                                      ceil_div(wanted.count(), step.count()) - 1,
                                      [&](Count steps) { return fits(steps * step.count()); });
  return Amount{entry->second = taken * step.count()};
}

const Profile* AdviceSource::profile_with_queues(const std::string& site, bool may_ask) {
  if (!profile_.site.name.empty() && profile_.site.name != site) return nullptr;
  if (!profile_.queues.empty()) return &profile_;
  return may_ask && discover_ ? discover_(site) : nullptr;
}

}  // namespace rq
