// The simulated login node: its clock, and rq processes that can be killed at any step.
#pragma once

#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/number.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"

namespace rq::simulator {

/// Unwinds a killed process. It is no rq::Error, so rq does not catch it.
struct Killed : std::exception {};

/// A command that begins while another one waits for the scheduler is a second process on top of the first.
class SimulatedProcesses : public os::Processes {
 public:
  std::string self() const override { return "login/boot/" + std::to_string(running_.back().number) + "/0"; }
  os::Liveness liveness_of(std::string_view identity) const override;

  /// It dies in place of its `fatal_step`-th step, counted from 1.
  void start(std::optional<Count> fatal_step) { running_.push_back({++started_, fatal_step}); }
  /// Whether it had been killed.
  bool finish();

  /// A step is a commit, or one half of a call to the scheduler. False if the process does not live to take
  /// it.
  bool take_step();
  bool is_killed() const { return !running_.empty() && running_.back().steps_left == 0; }
  std::size_t running() const { return running_.size(); }

 private:
  struct Process {
    Count number = 0;
    std::optional<Count> steps_left;
  };

  std::vector<Process> running_;
  Count started_ = 0;
};

/// It moves only when it is told to.
class SimulatedClock : public os::Clock {
 public:
  /// Monday 2 January 2040. The spool's files have real times, so to rq they all look old enough to tidy.
  static constexpr Instant start = from_epoch(2'209'075'200);

  Milliseconds since_epoch() const override { return time_; }
  Milliseconds steady() const override { return time_; }
  void sleep_for(Milliseconds duration) override { on_sleep(duration); }

  void set(Milliseconds since_epoch) { time_ = since_epoch; }

  std::function<void(Milliseconds)> on_sleep;

 private:
  Milliseconds time_ = start.time_since_epoch();
};

}  // namespace rq::simulator
