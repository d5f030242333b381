#pragma once

#include <optional>

#include "rq/scheduler/local/store.hpp"

namespace rq::local {

/// Holds an array task's index. It has Slurm's name because the scripts that run here were written for Slurm.
inline constexpr std::string_view index_variable = "SLURM_ARRAY_TASK_ID";

/// Turns this process into the task's shepherd: runs it within its limits and records how it went. Does
/// nothing if the task no longer waits.
void shepherd_task(const Store& store, const StoredSubmission& stored, Count index);

/// Waits for an interactive job's turn, shepherds it on this process's terminal, and gives its exit status.
int attend_task(const Store& store, const StoredSubmission& stored);

/// The task's progress. If it is of this host and its shepherd has died, this first ends what is left of it.
std::optional<TaskProgress> checked_progress(const Store& store, const StoredSubmission& stored, Count index);

}  // namespace rq::local
