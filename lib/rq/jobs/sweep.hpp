#pragma once

#include "rq/site/site.hpp"

namespace rq {

/// Deletes what was kept for jobs that ended a while ago, and makes the usage blocks of recent days. It does
/// so at most once an hour.
void sweep_spool(const Site& site);

}  // namespace rq
