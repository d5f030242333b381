#pragma once

#include <string>
#include <vector>

#include "rq/os/files.hpp"

namespace rq {

/// Bash that waits up to a minute for files, which a file server may show late on a compute node. If one
/// never shows, it says so and ends the job. Empty for no files.
std::string await_files(const std::vector<Path>& files);

}  // namespace rq
