#pragma once

#include <optional>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

enum class State {
  deferred,    ///< waits in the ledger for room, for its parents or for a retry
  submitting,  ///< reserved; the scheduler may or may not have it
  pending,
  held,
  running,
  completed,
  failed,
  timeout,
  out_of_memory,
  cancelled,
  rejected,  ///< the scheduler never took it
  lost,      ///< nobody can say how it ended
};

constexpr bool is_final(State state) { return state >= State::completed; }
/// Counts against limits.
constexpr bool is_committed(State state) { return state != State::deferred && !is_final(state); }
/// In the scheduler's queue and not started.
constexpr bool is_waiting(State state) { return state == State::pending || state == State::held; }

struct Job;
struct StateChange;

/// A job's state. It reads as a State, and only change_state() can set it.
class GuardedState {
 public:
  GuardedState() = default;
  /// For a job that is read from the ledger, or first met in the scheduler.
  explicit GuardedState(State state) : state_(state) {}

  operator State() const { return state_; }
  bool operator==(const GuardedState&) const = default;

 private:
  friend void change_state(Job& job, StateChange change);

  State state_ = State::deferred;
};

std::string_view name_of(State state);
std::optional<State> to_state(std::string_view name);
Strings state_names();

}  // namespace rq
