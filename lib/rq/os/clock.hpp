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

}  // namespace rq::os
