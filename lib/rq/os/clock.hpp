#pragma once

#include <chrono>

#include "rq/base/calendar.hpp"

namespace rq::os {

inline Instant now() { return std::chrono::floor<Seconds>(std::chrono::system_clock::now()); }

/// The wall clock, for intervals that processes share.
inline Milliseconds since_epoch() {
  return std::chrono::duration_cast<Milliseconds>(std::chrono::system_clock::now().time_since_epoch());
}

/// Time since construction, unaffected by changes to the wall clock.
class Stopwatch {
 public:
  Milliseconds elapsed() const {
    return std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

void sleep_for(Milliseconds duration);

/// The time as a job's life sees it. This one is the machine's; a test hands in its own.
class Clock {
 public:
  virtual ~Clock() = default;

  virtual Milliseconds since_epoch() const { return os::since_epoch(); }
  /// From an arbitrary start, and unaffected by changes to the wall clock.
  virtual Milliseconds steady() const { return started_.elapsed(); }
  /// A handled signal ends the sleep early.
  virtual void sleep_for(Milliseconds duration) { os::sleep_for(duration); }

  Instant now() const { return Instant{std::chrono::floor<Seconds>(since_epoch())}; }

 private:
  Stopwatch started_;
};

}  // namespace rq::os
