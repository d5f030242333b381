// A pass moves the waiting jobs of a class with `refresh` to an equal queue that can start them.
#pragma once

#include <set>
#include <string>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Considers the class's jobs that were submitted with `profile_file`, except the `unlisted` ones.
void move_waiting_jobs(const Site& site, const std::string& profile_file, const std::string& job_class,
                       const std::set<JobId>& unlisted);

}  // namespace rq
