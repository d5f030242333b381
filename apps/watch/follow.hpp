// rq-watch --follow: passes until it is stopped.
#pragma once

#include <optional>

#include "common/program.hpp"
#include "rq/watch/watcher.hpp"

namespace rq::cli {

struct FollowCommand {
  /// Between passes; by default `poll_interval`, and at least two seconds.
  std::optional<Seconds> interval;
  /// Between lines of core-hours, when redirected.
  Seconds progress_interval = 10min;
  std::optional<Count> passes;
  /// Events and faults only.
  bool quiet = false;
  /// Of its heartbeat.
  std::string name = "rq-watch --follow";
  /// For a watcher, which also ends when its post says so.
  WatcherPost* post = nullptr;
};

/// Faults that may pass are shown, and do not end it.
void follow(Program& program, const FollowCommand& command);

}  // namespace rq::cli
