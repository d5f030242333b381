// What rq says to sbatch and scancel, and what sbatch answers.
#pragma once

#include <span>
#include <string>

#include "rq/os/process.hpp"
#include "rq/scheduler/slurm/arguments.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

enum class TokenPlace {
  comment,
  /// In the name of the file that sbatch reads, which Slurm shows as the job's command.
  script,
};

Invocation sbatch_invocation(std::string program, const Submission& submission, MemoryStyle style,
                             TokenPlace token_place = TokenPlace::comment);
/// The same for an interactive job.
Invocation srun_invocation(std::string program, const Submission& submission, MemoryStyle style,
                           TokenPlace token_place);

SubmitAnswer read_sbatch_answer(const os::CommandResult& result);

/// Whether a site that checks comments may have refused the job for the token in its comment.
bool may_be_refused_for_comment(const SubmitAnswer& answer, const Submission& submission);

/// The jobs as few words, an array's tasks together: "7", "9_[1-4,8]".
Strings id_expressions(std::span<const JobRef> jobs);

}  // namespace rq::slurm
