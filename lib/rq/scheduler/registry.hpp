#pragma once

#include <string_view>
#include <vector>

#include "rq/profile/profile.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq {

/// Every back end, in the order in which they are looked for; `local` is last.
const std::vector<Backend>& backends();

/// Throws InputError for an unknown name.
const Backend& backend_named(std::string_view name);

/// The `[site.SCHEDULER]` keys of every back end.
Dialects known_dialects();

}  // namespace rq
