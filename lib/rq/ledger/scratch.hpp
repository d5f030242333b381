#pragma once

#include <memory>

#include "rq/ledger/ledger.hpp"
#include "rq/model/selector.hpp"

namespace rq {

/// A scratch ledger with the unfinished jobs and all that decides their future. It leaves history behind, so
/// its cost does not grow with that. New jobs get the ids that they would get in `original`.
std::unique_ptr<Ledger> scratch_copy(Ledger& original);

/// Adds the selected jobs that did not succeed and ended after `since`, with their descendants.
void recall_into_scratch(Ledger& scratch, Ledger& original, const Selector& selector, Instant since);

}  // namespace rq
