// What follows a pass, whether or not the scheduler answered: alerts go out, and the user hears what is new.
#pragma once

#include <string>
#include <vector>

#include "rq/ledger/events.hpp"
#include "rq/site/site.hpp"
#include "rq/watch/pass.hpp"

namespace rq {

/// Why the scheduler did not answer when this or any process last asked it; empty if it did.
std::string scheduler_fault(const Site& site, const PassReport& report);

/// Raises the alerts, delivers those that are due, and forgets the faults that have cleared. Returns why some
/// could not be delivered.
Strings sound_alerts(const Site& site, const PassReport& report);

struct News {
  Strings faults;
  std::vector<Event> events;
};

/// Every fault that stands, and the events that nobody has been shown. It writes nothing.
News peek_news(const Site& site, const PassReport& report, const Strings& undelivered);

/// The same, but each fault and event goes only to the first run that asks, so that cron mails it once.
News take_news(const Site& site, const PassReport& report, const Strings& undelivered);

/// No later run gets these as news.
void mark_shown(const Site& site, const std::vector<Event>& events);

}  // namespace rq
