#pragma once

#include <functional>
#include <optional>

#include "rq/base/number.hpp"

namespace rq {

/// How long work tells its caller how far it is; `fraction` is from 0 to 1, where it is known. It may be
/// empty. A command passes Progress::callback() (console.hpp).
using ProgressCallback = std::function<void(Count done, std::optional<double> fraction)>;

}  // namespace rq
