// Jobs that still wait after their class was edited.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Waiting jobs that an older revision of their class sized.
struct StaleJobs {
  std::string job_class;
  std::string queue;
  Count waiting = 0;
  /// Their class has `refresh = true`.
  bool refreshes = false;
};
std::vector<StaleJobs> stale_jobs(const Site& site);

/// For classes with `refresh = true`: plans their stale jobs again, and moves jobs that could start
/// elsewhere. Jobs that the pass did not see are left alone.
void refresh_waiting_jobs(const Site& site, const std::set<JobId>& unlisted);

}  // namespace rq
