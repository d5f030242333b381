// How PBS Pro and OpenPBS size a job: `-l select=`, job-wide resources, or the older `-l nodes=`.
#pragma once

#include <string>

#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

/// The `[site.pbs]` table.
struct SelectDialect {
  std::string gpu_resource;
  std::string gpu_type_resource;
  std::string disk_resource;
  /// The site forbids `select` and takes totals.
  bool job_wide = false;

  explicit SelectDialect(const SiteSettings& site);
};

/// Sets `directives.size`, all but its time. Throws InputError.
void count_select(ResourceRequest request, const SelectDialect& dialect, Directives& directives);

/// The user's resources, changed only where rq decided. The time is left alone. Throws UnsupportedError.
Resources resized_select(ResourceRequest request, const SentSize& sent, const SelectDialect& dialect);

/// The value for `-J`. Throws UnsupportedError.
std::string format_array(const Array& array);

}  // namespace rq::pbs
