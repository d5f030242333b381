// The one source of the sizes that reports advise. They are what `auto` gives, and they fit a queue.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "rq/sizing/advisor.hpp"

namespace rq {

/// What the profile says of one resource of a class.
enum class SizedBy { constant, formula, history };

/// Amounts are per node, and before the profile's margin.
struct ClassAdvice {
  Recommendation<Bytes> mem;
  Recommendation<Seconds> time;
  Recommendation<Count> cores;
  /// Its runs had inputs of several sizes, so one size does not suit them all.
  bool has_inputs = false;
  SizedBy mem_by = SizedBy::constant;
  SizedBy time_by = SizedBy::constant;
  SizedBy cores_by = SizedBy::constant;
  bool is_retried = false;
};

/// What a run had, per node. Advice changes one part of it, and the rest must still fit.
struct RunShape {
  Count nodes = 1;
  Count cores = 1;
  Count gpus = 0;
  std::optional<Bytes> mem;
  std::optional<Seconds> time;

  static RunShape of(const PastAttempt& past);
  auto operator<=>(const RunShape&) const = default;
};

class AdviceSource {
 public:
  /// Gives the profile with the scheduler's queues, or null if the site is another or does not answer. It is
  /// only called where the written profile has no queues, and advice asks for more than a job had.
  using Discover = std::function<const Profile*(const std::string& site)>;

  AdviceSource(Ledger& ledger, const Profile& profile, Discover discover)
      : ledger_(ledger), profile_(profile), discover_(std::move(discover)) {}

  Ledger& ledger() const { return ledger_; }
  const Profile& profile() const { return profile_; }

  /// From the user's own runs. The result lasts until the next call. No query may be open.
  const ClassAdvice& of(const SiteClass& job_class);
  ClassAdvice for_input(const SiteClass& job_class, std::optional<Bytes> input);
  const ClassLearners& learners(const SiteClass& job_class);

  /// `wanted`, or else the most below it that some queue takes, with the margin on top.
  Bytes most_that_fits(const SiteClass& job_class, const RunShape& shape, Bytes wanted);
  Seconds most_that_fits(const SiteClass& job_class, const RunShape& shape, Seconds wanted);

 private:
  template <typename Amount>
  Amount fitted(const SiteClass& job_class, const RunShape& shape, std::optional<Amount> RunShape::* part,
                Amount wanted, Amount step);
  const Profile* profile_with_queues(const std::string& site, bool may_ask);

  Ledger& ledger_;
  const Profile& profile_;
  Discover discover_;
  std::map<std::string, LedgerAdvisor> advisors_;
  std::map<std::pair<std::string, std::string>, ClassAdvice> classes_;
  std::map<std::tuple<std::string, std::string, RunShape, RunShape>, std::int64_t> fitted_;
};

}  // namespace rq
