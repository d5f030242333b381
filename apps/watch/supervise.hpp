// rq-watch --supervise
#pragma once

#include <string>

#include "rq/site/site.hpp"

namespace rq::cli {

/// Runs the command to its end, and gives its exit status, or 128 plus the signal that killed it.
int supervise(const Site& site, const std::string& name, const Strings& argv);

}  // namespace rq::cli
