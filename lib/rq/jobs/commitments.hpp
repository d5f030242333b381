// From the ledger to the planner: what is committed against each limit.
#pragma once

#include <string>

#include "rq/jobs/waiting/turns.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/ledger/usage.hpp"
#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// A book for this moment, with nothing counted yet.
LimitBook empty_book(const Site& site, Instant now);

/// An empty_book() with what each budget has spent, as if no job were in the scheduler.
LimitBook book_of_spending(const Site& site, Instant now);

/// Counts against the budget what it covers of the spending.
void count_spending(LimitBook& book, const Limit& budget, const Spending& spending);

/// Counts afresh what the site's jobs hold and what each budget has spent.
void count_commitments(const Site& site, LimitBook& book, Instant now);

/// Counts the first deferred jobs as if they had been sent, so that a new one cannot take their room. It is
/// for one transaction.
class RoomKeeper {
 public:
  /// Counts the deferred jobs that go before a new job of this priority, unless they are counted already.
  void keep_room(const Site& site, LimitBook& book, Count priority);

 private:
  std::optional<Turns> turns_;
  Count counted_ = 0;
  Count counted_down_to_ = max_count + 1;
};

/// An empty_book() after count_commitments().
LimitBook current_book(const Site& site, Instant now);

}  // namespace rq
