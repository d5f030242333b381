// From the ledger to the planner: what a class's history advises for `auto`.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "rq/plan/resolve.hpp"
#include "rq/site/site.hpp"
#include "rq/sizing/learner.hpp"
#include "rq/sizing/store.hpp"

namespace rq {

/// What a class's ended attempts teach. A report takes them from a LedgerAdvisor, and so agrees with `auto`.
struct ClassLearners {
  MemoryLearner mem;
  TimeLearner time;

  explicit ClassLearners(const SizingSettings& settings);
  /// Oldest first.
  void add(const PastAttempt& past);
};

/// Learns each class once, when it is first asked about.
class LedgerAdvisor : public Advisor {
 public:
  explicit LedgerAdvisor(const Site& site)
      : LedgerAdvisor(site.history(), site.name(), site.profile().sizing) {}
  /// For a report, which may have no scheduler. `site` is the name under which the ledger keeps the jobs.
  LedgerAdvisor(Ledger& ledger, std::string site, const SizingSettings& settings)
      : ledger_(ledger), site_(std::move(site)), settings_(settings) {}

  Advice<Bytes> mem(const std::string& job_class, std::optional<Bytes> input) override;
  Advice<Seconds> time(const std::string& job_class, std::optional<Bytes> input) override;
  /// The result lasts until another class is asked about.
  const ClassLearners& learners(const std::string& job_class) { return learned_class(job_class).learners; }

 private:
  struct LearnedClass {
    ClassLearners learners;
    /// The rows of a batch often repeat their input size.
    std::map<std::optional<Bytes>, Advice<Bytes>> mem;
    std::map<std::optional<Bytes>, Advice<Seconds>> time;
  };
  LearnedClass& learned_class(const std::string& job_class);

  Ledger& ledger_;
  std::string site_;
  SizingSettings settings_;
  std::optional<Workload> workload_;
  std::map<std::string, LearnedClass> by_class_;
};

}  // namespace rq
