// What rq says to sbatch and scontrol, and what sbatch answers.
#pragma once

#include <span>
#include <string>

#include "rq/os/process.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Which memory option the site wants for a request that was made per node.
enum class MemoryStyle { per_node, per_core };

Invocation sbatch_invocation(std::string program, const Submission& submission, MemoryStyle style);
SubmitAnswer read_sbatch_answer(const os::CommandResult& result);

/// The `Key=value` words for `scontrol update`; none if nothing changes. Throws UnsupportedError.
Strings update_fields(const Change& change, MemoryStyle style);

/// The jobs as few words, an array's tasks together: "7", "9_[1-4,8]".
Strings id_expressions(std::span<const JobRef> jobs);

}  // namespace rq::slurm
