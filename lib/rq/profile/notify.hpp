#pragma once

#include <string>

#include "rq/text/strings.hpp"

namespace rq {

struct Notify {
  Strings email;
  std::string sendmail = "/usr/sbin/sendmail";
  /// A shell command, which gets the event as JSON on its standard input.
  std::string command;
};

}  // namespace rq
