#pragma once

#include <functional>
#include <string>
#include <vector>

#include "rq/pools/plan.hpp"

namespace rq {

/// What a demand command printed: batch rows, just a number, or nothing. Throws InputError for anything else.
std::vector<DemandRow> read_demand(std::string text, const std::string& user);

/// Runs the pool's demand command. Throws Error if it fails, hangs or prints nonsense.
std::vector<DemandRow> ask_demand(const Pool& pool, const SiteSettings& site);

using DemandSource = std::function<std::vector<DemandRow>(const Pool&, const SiteSettings&)>;

/// Where the pool's commands run.
std::string pool_directory(const Pool& pool);

}  // namespace rq
