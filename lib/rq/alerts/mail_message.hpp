// Composes and sends mail. Whatever it is given, the message is 7-bit text in short lines.
#pragma once

#include <string>

#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"
#include "rq/profile/notify.hpp"

namespace rq {

struct Mail {
  std::string subject;
  std::string text;
  /// The same as a page, or empty.
  std::string html;
};

/// Hands the mail to `notify.sendmail`, for `notify.email`. Throws InputError if there is no recipient, and
/// Error if the program fails or takes longer than `notify.timeout`.
void send_mail(const Notify& notify, const Mail& mail);

}  // namespace rq
