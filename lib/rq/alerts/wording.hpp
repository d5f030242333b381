// One message for one or more events, oldest first.
#pragma once

#include <string>
#include <vector>

#include "rq/alerts/mail_message.hpp"
#include "rq/ledger/events.hpp"

namespace rq {

bool is_about_a_job(const Event& event);

Mail alert_mail(const std::string& site, const std::vector<Event>& events);

/// One object on one line.
std::string alert_json(const std::string& site, const std::vector<Event>& events);

}  // namespace rq
