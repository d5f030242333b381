// From the ledger to the planner: what is committed, and what history advises.
#pragma once

#include <map>
#include <string>

#include "rq/ledger/usage.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"
#include "rq/sizing/learner.hpp"

namespace rq {

/// A book for this moment, with nothing counted yet.
LimitBook empty_book(Session& session, Instant now);

/// Counts afresh what the site's jobs hold and what each budget has spent.
void count_commitments(Session& session, LimitBook& book, Instant now);

/// Counts the oldest deferred jobs as if they had been sent, so that a new one cannot take their room.
void keep_room_for_deferred(Session& session, LimitBook& book);

LimitBook current_book(Session& session, Instant now);

/// What a class's own ended attempts teach.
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
  explicit LedgerAdvisor(Session& session) : session_(session) {}

  Advice<Bytes> mem(const std::string& job_class, std::optional<Bytes> input) override;
  Advice<Seconds> time(const std::string& job_class, std::optional<Bytes> input) override;
  const ClassLearners& learners(const std::string& job_class) { return lessons(job_class).learners; }

 private:
  struct Lessons {
    ClassLearners learners;
    /// The rows of a batch often repeat their input size.
    std::map<std::optional<Bytes>, Advice<Bytes>> mem;
    std::map<std::optional<Bytes>, Advice<Seconds>> time;
  };
  Lessons& lessons(const std::string& job_class);

  Session& session_;
  std::map<std::string, Lessons> by_class_;
};

}  // namespace rq
