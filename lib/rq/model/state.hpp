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

std::string_view name_of(State state);
std::optional<State> to_state(std::string_view name);
Strings state_names();

}  // namespace rq
