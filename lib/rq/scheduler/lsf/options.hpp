// bsub's options, from a script or a profile.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rq/scheduler/common/job_script.hpp"
#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

/// Options after the later of two that conflict has won.
struct Options {
  /// Every `-R`, merged.
  Requirement requirement;
  /// The last `-R`, for messages.
  SubmitOption requirement_option;
  /// The parts of every `-gpu`, by name.
  std::map<std::string, std::string> gpu;
  SubmitOption gpu_option;
  /// By flag; `-f`, which may repeat, by flag and value.
  std::map<std::string, SubmitOption> others;

  /// The value for `-gpu`.
  std::string gpu_text() const;
};

/// Both throw InputError.
Options read_options(const std::vector<DirectiveLine>& lines);
Directives directives_of(Options options, const Dialect& dialect);

}  // namespace rq::lsf
