// The agent's command line, as passes write it and as the agent reads it.
#pragma once

#include "rq/base/duration.hpp"
#include "rq/model/agent_options.hpp"
#include "rq/os/files.hpp"

namespace rq {

Path agent_program();
/// Throws Error.
void copy_agent(const Path& target);

/// Runs the orders in `folder`, `slots` at a time. When it has none left, it waits for more for `linger`.
Strings pack_command(const Path& folder, Count slots, Seconds linger);

/// The words to put before a job's command. It is measured into `folder` unless that is empty.
Strings job_command(const Path& program, const Path& folder, const AgentOptions& options);

/// Does what these words say, less the program's name, and gives the exit status. Throws Error.
int run_agent(const Strings& arguments);

}  // namespace rq
