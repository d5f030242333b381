// The size that sbatch's options come to. It is only counted: the options themselves are what is sent.
#pragma once

#include <span>
#include <vector>

#include "rq/base/strings.hpp"
#include "rq/model/resources.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq::slurm {

/// Throws InputError for a value that sbatch refuses too. `notes` gets what could only be estimated.
Size counted_size(std::span<const Option> options, Strings& notes);

/// The same for the components of a heterogeneous job.
Size counted_size_of_all(std::span<const std::vector<Option>> components, Strings& notes);

/// The sets of features, each with & between its parts, of which a --constraint needs one on every node. None
/// if it is more intricate than that.
Strings needed_features(std::string_view constraint);

}  // namespace rq::slurm
