// The only way in which a job's state changes. lib/README.md draws the table in lifecycle.cpp.
#pragma once

#include "rq/model/job.hpp"

namespace rq {

/// What happened to a job.
enum class Trigger {
  /// It has room, and a call to the scheduler is planned for it.
  reserved,
  accepted,
  /// The call certainly made no job, and the job may wait.
  returned,
  /// The same, but it may not.
  rejected,
  /// It was cancelled, or a parent failed, before the scheduler had it.
  withdrawn,
  /// The scheduler said what state it is in.
  observed,
  /// The scheduler does not know it, so its own run record or the lack of one decides.
  vanished,
  /// It ran out of memory or time, or was interrupted, and runs again.
  retried,
  /// It is a task of a pack now.
  packed,
  /// Its pack will not run it.
  unpacked,
  /// It did not succeed, and is to run once more: by --again, or since its parent is back.
  revived,
};

struct StateChange {
  Trigger trigger = Trigger::observed;
  State to = State::pending;
  Reason reason;
  /// When it ended, if `to` is final.
  Instant time;
};

bool is_transition(Trigger trigger, State from, State to);

/// Also keeps the members that follow from the state in step with it. Throws std::logic_error for a change
/// that is not in the table.
void change_state(Job& job, StateChange change);

/// For a job that the scheduler certainly does not have. It is cancelled if that was asked for, and otherwise
/// deferred or rejected.
void give_back(Job& job, bool may_wait, Reason reason, Instant now);

}  // namespace rq
