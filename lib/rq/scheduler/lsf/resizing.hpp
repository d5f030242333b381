// The user's options, with what rq decided in the place of theirs.
#pragma once

#include "rq/scheduler/lsf/options.hpp"

namespace rq::lsf {

/// Throws UnsupportedError and InputError.
Options resized(Options options, const SentSize& sent, const Dialect& dialect);

/// bmod's arguments for the parts that change. Throws the same.
Strings bmod_arguments(const Change& change, const Dialect& dialect);

}  // namespace rq::lsf
