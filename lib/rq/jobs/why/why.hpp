// Why a job waits or has ended as it has, and what to do next. Every report takes its words from here.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rq/ledger/ledger.hpp"
#include "rq/model/job.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// In the order in which a person wants to hear of them.
enum class Standing { stuck, failed, on_hold, running, waiting, over };

struct Why {
  Standing standing = Standing::over;
  /// A few words for a table. Both texts are empty for a job that runs or has succeeded.
  std::string brief;
  std::string sentence;
};

/// It only reads the ledger.
class Explainer {
 public:
  Explainer(Ledger& ledger, Instant now) : ledger_(ledger), now_(now) {}

  Why why(const Job& job, const std::vector<Attempt>& attempts);
  /// "12 wait for free nodes".
  std::string count_waiting(const std::string& site, const Reason& reason, Count jobs);

 private:
  WaitCause cause_of(const std::string& site, const Reason& reason);
  Why why_queued(const Job& job);

  Ledger& ledger_;
  Instant now_;
  std::map<std::string, const Backend*> backends_;
};

/// The same for a job that has ended. Pure.
Why why_ended(const Job& job, const std::vector<Attempt>& attempts);

}  // namespace rq
