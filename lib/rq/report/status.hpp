// What rq-watch shows, from the ledger alone.
#pragma once

#include <string>
#include <vector>

#include "rq/dispatch/session.hpp"
#include "rq/ledger/events.hpp"
#include "rq/report/sections.hpp"

namespace rq {

/// The site, and the age of the data.
std::string status_heading(Session& session, Instant now);

/// Jobs by queue and state, what they hold, and why they wait.
Section queue_section(Session& session, Instant now);

/// Each limit, as used against allowed.
Section limit_section(Session& session, Instant now);

Section event_section(const std::vector<Event>& events);

/// What a person should know beside the tables: stale jobs, unfinished jobs of other sites.
Strings status_remarks(Session& session, Instant now);

}  // namespace rq
