// What rq can tell from a job about the manager that wrote it.
#pragma once

#include <string>
#include <string_view>

#include "rq/base/strings.hpp"

namespace rq {

struct ManagerJob {
  /// The rule or process; empty if the script does not name one.
  std::string job_class;
  /// Absolute, or within the job's folder.
  Strings inputs;
  /// The manager learns of a failure from a file, so a retry is hidden only if that file can be diverted.
  bool reports_by_file = false;
  /// The job finds its work by Slurm's id, so that is what sbatch must print, and a retry would find nothing.
  bool needs_real_id = false;
  /// The manager kills an sbatch that takes ten seconds, and takes the job for lost.
  bool is_impatient = false;
};

/// From a job's script, or the command of its --wrap.
ManagerJob recognise_manager(std::string_view script);

/// The class of a job whose script names none.
std::string class_from_manager_labels(std::string_view name, std::string_view comment);

}  // namespace rq
