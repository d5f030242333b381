#pragma once

#include <functional>
#include <optional>
#include <string>

#include "rq/base/number.hpp"

namespace rq {

/// How long work tells its caller how far it is; `fraction` is from 0 to 1, where it is known. It may be
/// empty. A command gets one from start_progress() (console.hpp).
using ProgressCallback = std::function<void(Count done, std::optional<double> fraction)>;

/// For work that names its own stages. A stage is over when its callback is destroyed.
using ProgressStarter = std::function<ProgressCallback(const std::string& label)>;

}  // namespace rq
