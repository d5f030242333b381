// A call to qsub and its answer, as far as PBS and Torque agree on them.
#pragma once

#include <string>
#include <vector>

#include "rq/os/process.hpp"
#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

/// Nodes of one job that get the same share of it.
struct LikeNodes {
  Count nodes = 1;
  Count cores = 1;
  Count gpus = 0;
  std::optional<Count> tasks;
  std::optional<Bytes> mem;
};

/// One group, or two where the tasks do not divide evenly among the nodes.
std::vector<LikeNodes> node_groups(const Grant& grant);

/// `command` is qsub with the dialect's own words for the size and the array; the rest is added here. Of
/// `options`, the resources are the caller's to send.
Invocation qsub_invocation(Strings command, const Submission& submission, const Options& options,
                           Product product);

SubmitAnswer read_qsub_answer(const os::CommandResult& result);

}  // namespace rq::pbs
