#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "rq/base/duration.hpp"
#include "rq/os/files.hpp"

namespace rq::os {

struct Signal {
  int number = 0;
  /// A key was pressed, so the whole foreground process group has it.
  bool from_terminal = false;

  /// Whether a parent passes it on. The child has had a key press too, and many programs take a second one as
  /// "stop without cleaning up".
  bool is_for_child() const {
    return number != SIGCHLD && number != SIGPIPE && (!from_terminal || number == SIGHUP);
  }
};

/// While it lives, these signals queue up for the main loop. There can be one at a time.
class SignalQueue {
 public:
  /// `at_once` is called inside the handler, so it must be async-signal-safe. A HUP that is ignored, as under
  /// nohup, stays ignored.
  explicit SignalQueue(std::initializer_list<int> numbers, void (*at_once)(Signal) = nullptr);
  SignalQueue(const SignalQueue&) = delete;
  SignalQueue& operator=(const SignalQueue&) = delete;
  ~SignalQueue();

  /// Readable while a signal waits.
  int descriptor() const { return pipe_.read_end.get(); }
  std::optional<Signal> take();

 private:
  Pipe pipe_;
  std::vector<std::pair<int, struct sigaction>> before_;
};

/// While it lives, no signal is delivered.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Blocks these signals, so that they can be waited for.
class SignalWaiter {
 public:
  /// All of them.
  SignalWaiter();
  SignalWaiter(std::initializer_list<int> signals);
  /// The signal that came, or a negative number.
  int wait(Milliseconds patience) const;

 private:
  sigset_t signals_{};
};

bool is_ignored(int number);

/// Does what the signal does by default, such as stopping until `fg`. Async-signal-safe.
void take_default_action(int number);

}  // namespace rq::os
