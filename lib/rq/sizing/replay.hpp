// Back-tests the memory learner: what would it have wasted on these jobs? rq-sizing(7) has the protocol.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "rq/sizing/learner.hpp"

namespace rq {

struct ReplayRow {
  std::string_view job_class;
  std::optional<Bytes> input;
  std::optional<Bytes> request;
  Bytes peak;
  std::chrono::duration<double> runtime{};
};

/// GB are 10^9 bytes here, as in the published figures.
struct ReplayScore {
  Count scored = 0;
  /// Killed attempts; a job can have several.
  Count failures = 0;
  double wasted_gb_hours = 0;
  /// What the learner's own failure rates add up to.
  double expected_failures = 0;

  /// How the recorded requests did, over the scored rows that have one. Unknown when `with_request` is 0.
  Count with_request = 0;
  Count request_failures = 0;
  double request_wasted_gb_hours = 0;
  /// Their waste less the learner's, over those same rows.
  double saved_gb_hours = 0;

  ReplayScore& operator+=(const ReplayScore& other);
};

class SizingReplay {
 public:
  explicit SizingReplay(SizingSettings settings = {}) : settings_(settings) {}

  /// Give it the rows of all classes in the order in which they ran. It sizes the row from earlier ones,
  /// scores that, then learns from it. A class's first five rows are not scored. A row whose peak is not
  /// positive was not measured, and is ignored.
  void add(const ReplayRow& row);

  ReplayScore total() const;
  std::map<std::string, ReplayScore> by_class() const;

 private:
  struct ClassState {
    MemoryLearner learner;
    ReplayScore score;
  };

  SizingSettings settings_;
  Workload workload_;
  std::map<std::string, ClassState, std::less<>> classes_;
};

}  // namespace rq
