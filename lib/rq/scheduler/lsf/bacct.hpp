#pragma once

#include <string_view>
#include <vector>

#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

/// The finished jobs in the output of `bacct -l`, each with the runs that it lists.
std::vector<Observation> read_bacct(std::string_view output, const Dialect& dialect, Instant now);

/// Adds what bjobs lists to the jobs from bacct. bacct has every run, to the second; bjobs has the exit code,
/// the time limit and the jobs that have not ended.
std::vector<Observation> join_histories(std::vector<Observation> jobs, std::vector<Observation> listed);

}  // namespace rq::lsf
