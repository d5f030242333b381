// Events go out by mail and by notify.command. Each gets an event at least once, and twice only if the sender
// dies between sending it and writing that down.
#pragma once

#include <string>

#include "rq/ledger/events.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Sends each outlet all that it is due, as one message. Failed jobs alone wait until none has failed for
/// `gather`. What cannot be sent is kept for the next call; the result says why.
Strings deliver_events(const Site& site, const std::string& site_name, Seconds gather);

/// One try, for an event that the ledger could not take.
Strings deliver_unrecorded(const Notify& notify, const std::string& site_name, const Event& event);

/// Why events are waiting, for each outlet whose last delivery failed.
Strings delivery_faults(const Site& site);

}  // namespace rq
