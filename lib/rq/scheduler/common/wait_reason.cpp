#include "rq/scheduler/common/wait_reason.hpp"

#include <algorithm>
#include <initializer_list>

namespace rq {

// Of the schedulers, only Slurm keeps the cause of a wait once the job has started.
bool waited_for_other_cause(std::string_view reason, bool counted_from_eligible) {
  const auto starts_with_any = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return reason.starts_with(start); });
  };
  if (starts_with_any({"Assoc", "QOS", "Max", "Partition", "Licenses", "Reservation", "ReqNodeNotAvail",
                       "BadConstraints", "Invalid", "AccountingPolicy", "DependencyNever"})) {
    return true;
  }
  return !counted_from_eligible &&
         starts_with_any({"JobHeld", "JobHold", "Dependency", "BeginTime", "JobArrayTaskLimit"});
}

}  // namespace rq
