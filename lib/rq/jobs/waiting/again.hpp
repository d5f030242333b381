// rq-submit --again: runs jobs that did not succeed once more, under their ids and keys.
#pragma once

#include <vector>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/update/update.hpp"

namespace rq {

/// Defers the selected jobs again, with today's environment and with the children that were cancelled for
/// them, and sends those that have room. Returns them all, and those that would now fit no queue. The site's
/// notes say why any other was left as it is.
std::vector<OutgoingJob> run_again(const Site& site, const Selector& selector,
                                   const UpdateRequest& amendment);

}  // namespace rq
