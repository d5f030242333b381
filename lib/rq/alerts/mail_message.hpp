// A mail message as bytes. Whatever it is given, the result is 7-bit text in short lines.
#pragma once

#include <string>

#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"

namespace rq {

struct Mail {
  std::string subject;
  std::string text;
  /// The same as a page, or empty.
  std::string html;
};

struct Envelope {
  /// Empty leaves the sender to the mail program.
  std::string from;
  Strings to;
  Instant date;
};

/// Headers and body, with the bare line feeds that sendmail takes. Throws InputError for a bad address.
std::string compose_mail(const Envelope& envelope, const Mail& mail);

}  // namespace rq
