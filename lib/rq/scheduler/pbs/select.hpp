// How PBS Pro and OpenPBS size a job: `-l select=`, or job-wide resources.
#pragma once

#include <optional>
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

/// What to ask for so that a queue does not charge its maximum for a resource that the job leaves out.
struct ImpliedRequest {
  std::optional<Bytes> mem_per_core;
  std::optional<Bytes> most_mem;
  bool state_no_gpus = false;
};

/// Throws InputError.
Directives read_select_options(Options options, const SelectDialect& dialect);

/// The `-l` options for a grant, with the other resources that directives ask for. Throws UnsupportedError.
Strings select_arguments(const Grant& grant, Resources others, const SelectDialect& dialect,
                         const ImpliedRequest& implied);

/// The value for `-J`. Throws UnsupportedError.
std::string format_array(const Array& array);

}  // namespace rq::pbs
