// Step 5 of planning: what is committed, against what the profile allows.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/model/footprint.hpp"
#include "rq/plan/resolve.hpp"
#include "rq/plan/start/live_cluster.hpp"
#include "rq/profile/profile.hpp"

namespace rq {

/// An amount for each Measure. Budgets hold what may still be used.
struct Amounts {
  std::array<double, measure_count> values{};

  double& operator[](Measure measure) { return values[static_cast<std::size_t>(measure)]; }
  double operator[](Measure measure) const { return values[static_cast<std::size_t>(measure)]; }
};

/// What one job that has not started counts for.
Amounts amounts_of(const Footprint& footprint);

double hourly_charge(const ChargeRates& rates, Count cores, std::optional<Bytes> mem, Count gpus);

Footprint footprint_of(const ResolvedRequest& resolved, const Grant& grant, const Queue& queue);

/// The larger of the two in each measure.
Footprint larger_of(const Footprint& left, const Footprint& right);

/// What decides whether a conditional limit applies.
struct Conditions {
  Seconds time_of_week{};
  /// How many jobs of other people wait for resources where the limit holds; empty without a recent sample.
  std::function<std::optional<Count>(const Limit&)> others_waiting;
};

/// A limit, and how much of it one user or everybody has taken.
struct LimitUse {
  const Limit* limit = nullptr;
  std::string user;
  bool active = true;
  /// Held now or, for a budget, what pending and running jobs may still use.
  double committed = 0;
  /// Of a budget, in its period.
  double spent = 0;

  double used() const { return committed + spent; }
};

enum class Room { free, full, never };

class LimitBook {
 public:
  explicit LimitBook(const Profile& profile, const Conditions& conditions = {});

  /// Counts jobs against the limits that cover them; a negative factor takes them out again.
  void commit(const Labels& job, const Amounts& amounts, double factor = 1);
  /// For committed jobs that may be moving: counts them against the limits that only the new queue has.
  void commit_move(const Labels& job, std::string_view to_queue, const Amounts& amounts);
  /// Forgets what was committed and spent, but not whose turn it is or what this pass has sent.
  void clear_counts();
  /// Counts past use against one budget, if it covers these labels.
  void spend(const Limit& budget, const Labels& labels, double amount);

  /// Whether one more job can be admitted. `reasons` gets each limit in the way.
  Room room_for(const Labels& job, const Footprint& footprint, Strings* reasons = nullptr) const;
  /// The first limit that has no room for the job; null if there is none.
  const Limit* limit_in_the_way(const Labels& job, const Footprint& footprint) const;
  /// A limit on cores, or on what they cost, that covers these labels; null if there is none.
  const Limit* limit_needing_cores(const Labels& job) const;
  /// For changing a job that is already counted: until the next call, room_for() takes `held` as given back,
  /// and always has room for a job that does not grow. A null `held` ends that.
  void replace(const Labels& held_labels, const Footprint* held);
  /// Keeps younger jobs out of the caps that hold this job back, so that it is not overtaken for ever.
  /// No room is kept for a job that is too large for a budget or a cap: the result is then that measure.
  std::optional<Measure> reserve_turn(const Labels& job, const Footprint& footprint);

  /// From here on, each queue takes at most its `max_per_pass`.
  void begin_pass() { in_pass_ = true; }
  void count_sent(const Queue& queue);
  bool pass_allows(const Queue& queue) const;

  /// Only cores, memory and GPUs are counted by queue.
  const Amounts& committed_in(const Queue& queue) const;
  /// In each measure, the tightest limit that names the queue and now applies to these labels; else infinity.
  Amounts queue_limits(const Labels& job) const;
  /// Every limit, once for each user that it counts alone.
  std::vector<LimitUse> uses() const;

  /// Empty without a snapshot. Jobs that are admitted take their room in it too.
  std::optional<LiveCluster> cluster;

 private:
  struct Tally {
    double committed = 0;
    double spent = 0;
    bool turn_reserved = false;
  };
  struct Entry {
    const Limit* limit = nullptr;
    bool active = true;
    /// By user; a limit without `user` has one tally, for the empty name.
    std::map<std::string, Tally, std::less<>> tallies;
    /// What the job that is being replaced holds of it.
    double returned = 0;

    Tally& tally(std::string_view user);
    Tally peek(std::string_view user) const;
  };
  struct QueueTally {
    Amounts committed;
    Count sent = 0;
  };

  /// With the partition, and the account and QOS that the scheduler gives a job that names none.
  Labels completed(Labels labels) const;
  Room room_in(const Entry& entry, const Labels& labels, const Footprint& footprint, Strings* reasons) const;
  /// The place after the profile's queues is for an unlisted one.
  std::size_t position_of(const Queue& queue) const;

  const Profile* profile_;
  std::vector<Entry> entries_;
  std::vector<QueueTally> queues_;
  bool in_pass_ = false;
};

}  // namespace rq
