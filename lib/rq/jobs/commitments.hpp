// From the ledger to the planner: what is committed against each limit.
#pragma once

#include <string>

#include "rq/ledger/usage.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// A book for this moment, with nothing counted yet.
LimitBook empty_book(const Site& site, Instant now);

/// Counts afresh what the site's jobs hold and what each budget has spent.
void count_commitments(const Site& site, LimitBook& book, Instant now);

/// Counts the oldest deferred jobs as if they had been sent, so that a new one cannot take their room.
void keep_room_for_deferred(const Site& site, LimitBook& book);

LimitBook current_book(const Site& site, Instant now);

}  // namespace rq
