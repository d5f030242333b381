#include "rq/os/clock.hpp"

#include <ctime>

namespace rq::os {

// A handled signal ends the sleep early, which lets loops notice it at once.
void sleep_for(Milliseconds duration) {
  if (duration <= 0ms) return;
  const timespec length{.tv_sec = duration / 1s, .tv_nsec = duration % 1s / 1ns};
  nanosleep(&length, nullptr);
}

}  // namespace rq::os
