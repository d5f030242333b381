#pragma once

#include <optional>
#include <string>

#include "rq/base/duration.hpp"
#include "rq/base/strings.hpp"

namespace rq {

struct Notify {
  Strings email;
  /// The sender's address; by default the mail program chooses it.
  std::string from;
  std::string sendmail = "/usr/sbin/sendmail";
  /// A shell command, which gets the event as JSON on its standard input.
  std::string command;
  /// For the mail program, and for the command.
  Seconds timeout = 60s;
  /// How long the scheduler may be silent before that is an event.
  Seconds unreachable_after = 15min;
  /// How long a supervised process or --follow may be silent before that is an event.
  Seconds heartbeat_timeout = 5min;
  /// How long a GPU of a measured job may be idle before that is an event.
  Seconds gpu_idle_after = 30min;
  /// Failures are gathered into one message, sent once no job has failed for this long.
  std::optional<Seconds> gather;
};

}  // namespace rq
