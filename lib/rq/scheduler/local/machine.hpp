#pragma once

#include "rq/profile/site.hpp"

namespace rq::local {

/// What the running jobs may hold together.
struct Machine {
  Count cores = 1;
  Bytes mem;
};

/// What this process may use, unless `[site.local]` says otherwise. Throws InputError.
Machine machine_of(const SiteSettings& site);

/// How long a job has between TERM and KILL. Throws InputError.
Seconds kill_delay_of(const SiteSettings& site);

}  // namespace rq::local
