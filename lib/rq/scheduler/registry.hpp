#pragma once

#include <string_view>
#include <vector>

#include "rq/profile/profile.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// Every back end. Of two whose commands share a folder, the earlier is used; `local` is last.
const std::vector<Backend>& backends();

/// The scheduler whose commands come first in these colon-separated folders, or null. Never `local`.
const Backend* first_installed(std::string_view folders);

/// Throws InputError for an unknown name.
const Backend& backend_named(std::string_view name);

/// The back end whose dump or accounting log starts with this text, or null.
const Backend* backend_recognising(std::string_view start);

/// The `[site.SCHEDULER]` keys of every back end.
Dialects known_dialects();

// Each folder's backend.cpp defines its own.
namespace slurm {
Backend backend();
}
namespace lsf {
Backend backend();
}
namespace pbs {
Backend backend();
}
namespace torque {
Backend backend();
}
namespace gridengine {
Backend backend();
}
namespace htcondor {
Backend backend();
}

}  // namespace rq
