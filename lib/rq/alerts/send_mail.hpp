#pragma once

#include "rq/alerts/mail_message.hpp"
#include "rq/profile/notify.hpp"

namespace rq {

/// Hands the mail to `notify.sendmail`, for `notify.email`. Throws InputError if there is no recipient, and
/// Error if the program fails or takes longer than `notify.timeout`.
void send_mail(const Notify& notify, const Mail& mail);

}  // namespace rq
