// Job records from any source, cut down to what friction needs. No name is kept.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "rq/friction/node_groups.hpp"
#include "rq/friction/owner.hpp"
#include "rq/friction/sources.hpp"

namespace rq {

/// One wait, and the run that followed it if any.
struct LoggedJob {
  std::string_view partition;
  Owner owner = Owner::other;
  State state = State::pending;
  std::string_view reason;
  Instant submitted;
  std::optional<Instant> eligible;
  std::optional<Instant> started;
  std::optional<Instant> ended;
  Count cores = 0;
  std::optional<Seconds> time_limit;
};

class FrictionLog {
 public:
  explicit FrictionLog(std::vector<NodeGroup> groups) : map_(std::move(groups)) {}

  void add(const LoggedJob& job);
  /// The same job a second time is ignored.
  void add(const Observation& job, Owner owner);
  /// For a row that could not be read.
  void skip(const std::string& why);

  Count size() const { return mine_ + others_; }
  bool has_mine() const { return mine_ > 0; }
  bool has_others() const { return others_ > 0; }
  /// From the first event of any job, or of other people's, to the last.
  TimeRange extent() const { return extent_; }
  TimeRange others_extent() const { return others_extent_; }

  /// Each node group's figures for the part of the query's range that lies in `known`, without `overall`.
  FrictionFindings measure(const FrictionQuery& query, TimeRange known) &&;

 private:
  NodeGroupMap map_;
  std::vector<std::vector<FrictionJob>> jobs_;
  /// The node group and position of jobs that neither started nor have an eligible time.
  std::vector<std::pair<std::size_t, std::size_t>> never_eligible_;
  std::unordered_set<std::size_t> seen_;
  TimeRange extent_{distant_future, distant_past};
  TimeRange others_extent_{distant_future, distant_past};
  Count mine_ = 0;
  Count others_ = 0;
  Count skipped_ = 0;
  std::string first_fault_;
  bool shows_eligible_ = false;
};

/// The node group's name, partitions and capacity, with no figures yet.
NodeGroupFriction describe_group(const NodeGroup& group);

/// Keeps the node groups that the query's `queue` terms select, and adds them up.
/// Throws InputError if none is left.
void sum_up_groups(FrictionFindings& findings, const FrictionQuery& query);

}  // namespace rq
