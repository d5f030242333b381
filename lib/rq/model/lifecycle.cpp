#include "rq/model/lifecycle.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <stdexcept>

#include <fmt/format.h>

namespace rq {
namespace {

class StateSet {
 public:
  constexpr StateSet(std::initializer_list<State> states) {
    for (const State state : states) bits_ |= bit(state);
  }

  constexpr bool has(State state) const { return (bits_ & bit(state)) != 0; }
  constexpr StateSet operator|(StateSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  static constexpr unsigned bit(State state) { return 1U << static_cast<unsigned>(state); }

  unsigned bits_ = 0;
};

struct Transition {
  Trigger trigger;
  StateSet from;
  StateSet to;
  /// Afterwards no job in the scheduler stands for it.
  bool leaves_scheduler = false;
};

constexpr auto transitions = [] {
  using enum State;
  const StateSet queued{pending, held, running};
  const StateSet ended{completed, failed, timeout, out_of_memory, cancelled, lost};
  // A pass gives up on a call that hangs for too long, and its answer may still come.
  const StateSet unanswered{submitting, lost, cancelled};
  return std::to_array<Transition>({
      {Trigger::reserved, {deferred}, {submitting}},
      {Trigger::accepted, unanswered, {pending, held}},
      {Trigger::returned, {submitting, lost}, {deferred}, true},
      {Trigger::rejected, {submitting, lost}, {rejected}, true},
      {Trigger::withdrawn, unanswered | StateSet{deferred}, {cancelled}, true},
      // An ended job can be requeued by hand, and accounting can correct how it ended.
      {Trigger::observed, queued | ended | StateSet{submitting}, queued | ended},
      {Trigger::vanished, queued | StateSet{submitting, lost}, {completed, failed, timeout, cancelled, lost}},
      {Trigger::retried, {timeout, out_of_memory, failed}, {deferred}, true},
      {Trigger::packed, {deferred}, {pending}},
      {Trigger::unpacked, {pending, running}, {deferred, cancelled}, true},
      {Trigger::revived, {failed, timeout, out_of_memory, cancelled, rejected, lost}, {deferred}, true},
  });
}();

const Transition& transition_for(Trigger trigger) {
  return *std::ranges::find(transitions, trigger, &Transition::trigger);
}

void leave_scheduler(Job& job) {
  job.submission.reset();
  job.task_index.reset();
  job.pack.reset();
  job.job_id.clear();
  job.missing_since.reset();
  job.last_seen.reset();
  job.settled = is_final(job.state);
  // Work that never ran may be submitted again under the same key.
  if (job.settled && job.attempts == 0) job.key_part.reset();
}

}  // namespace

bool is_transition(Trigger trigger, State from, State to) {
  const Transition& transition = transition_for(trigger);
  return transition.from.has(from) && transition.to.has(to);
}

void change_state(Job& job, StateChange change) {
  if (job.state != change.to && !is_transition(change.trigger, job.state, change.to)) {
    throw std::logic_error(fmt::format("job {} cannot go from {} to {}; this is a fault in rq", job.id,
                                       name_of(job.state), name_of(change.to)));
  }
  job.state.state_ = change.to;
  job.reason = std::move(change.reason);
  job.line = unsorted_line;
  job.ended = is_final(change.to) ? std::optional{change.time} : std::nullopt;
  // A child that fails with its parent comes back with it, and must still be on hold then.
  if ((job.ended && !job.reason.blames_parent()) || change.to == State::running) job.wants_hold.reset();
  if (!job.ended) {
    job.settled = false;
    job.exit_code.reset();
  }
  if (transition_for(change.trigger).leaves_scheduler) leave_scheduler(job);
}

void give_back(Job& job, bool may_wait, Reason reason, Instant now) {
  // A lost job has given its key up, and another job may be doing its work by now.
  if (job.state == State::lost && !job.key.empty()) may_wait = false;
  change_state(job, job.cancel_requested
                        ? StateChange{Trigger::withdrawn, State::cancelled, std::move(reason), now}
                    : may_wait ? StateChange{Trigger::returned, State::deferred, std::move(reason), now}
                               : StateChange{Trigger::rejected, State::rejected, std::move(reason), now});
}

}  // namespace rq
