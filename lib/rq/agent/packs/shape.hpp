// Which jobs can share a pack, and how large it is. Pure.
#pragma once

#include <optional>
#include <string>

#include "rq/base/fingerprint.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/plan/planner.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

inline constexpr Count usual_pack_cores = 8;
/// A pass takes in a pack's news in one transaction.
inline constexpr Count most_tasks_in_a_pack = 10'000;

/// Why a job needs an allocation to itself; empty if it does not.
std::string why_not_packed(const JobSpec& spec, const ResolvedRequest& resolved, const Traits& traits);

bool is_option_of_one_task(const Traits& traits, std::string_view option);

/// Equal for jobs that can share a pack. Their memory differs at most twofold, and their time limits at will.
Fingerprint pack_likeness(const Profile& profile, const Job& job, const JobSpec& spec,
                          const ResolvedRequest& resolved, const Traits& traits);

/// What a pack has to hold.
struct PackLoad {
  /// The largest of its tasks.
  Grant task;
  Count tasks = 1;
  /// From history, if there is any.
  std::optional<Milliseconds> usual_time;
  AgentOptions options;
  /// More tasks may join it, so it keeps its full length however few it has.
  bool may_grow = false;

  /// The time that a task with this limit must find left.
  Seconds time_needed(std::optional<Seconds> limit) const;
  /// How many tasks one slot can begin within `time`.
  Count rounds_in(Seconds time) const;
  Count most_slots() const;
};

struct PackShape {
  Request request;
  Count slots = 1;
  /// How many tasks to give it.
  Count capacity = 1;
};

/// The widest and then the longest that fits a queue and what the budgets in `book` have left. If none does,
/// the same for a time when the budgets have room again.
/// `request` is that of one of the tasks.
PackShape shape_pack(const Profile& profile, const LimitBook& book, Request request, const PackLoad& load);

}  // namespace rq
