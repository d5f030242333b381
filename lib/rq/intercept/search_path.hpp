// How a manager finds the front ends, and how rq and the jobs find the real commands behind them.
#pragma once

#include <optional>
#include <string_view>

#include "rq/intercept/workflow.hpp"

namespace rq {

/// What a front end learns from its environment.
struct Interception {
  WorkflowId workflow = 0;
  Path ledger;
};

/// This process's, with the front ends first on PATH. Throws Error if they are not installed.
os::Environment intercepting_environment(const Interception& interception);

/// Takes all that out of this process's environment again, and gives what it held. Every command calls it
/// first, so that neither rq nor a job ever calls a front end.
std::optional<Interception> leave_interception();

/// The first program of that name in these folders that is not this one.
std::optional<Path> real_command(std::string_view name, std::string_view folders);

}  // namespace rq
