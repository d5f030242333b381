// The part of a pass that sends deferred jobs.
#pragma once

#include "rq/plan/limits.hpp"
#include "rq/site/profile_sites.hpp"

namespace rq {

struct Release {
  Count sent = 0;
  /// The site's own limits as this has left them, with whose turn it is and what each queue was sent.
  LimitBook book;
};

/// Its cost grows with the jobs that move or have changed, and with the number of lines.
Release release_deferred(const Site& site, ProfileSites& sites);

}  // namespace rq
