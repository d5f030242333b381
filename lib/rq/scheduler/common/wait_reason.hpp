#pragma once

#include <string_view>

namespace rq {

/// Whether the reason in a job's record says that it waited for something other than room. A wait that is
/// counted from the job's eligible time already leaves out holds and dependencies, but not limits.
bool waited_for_other_cause(std::string_view reason, bool counted_from_eligible);

}  // namespace rq
