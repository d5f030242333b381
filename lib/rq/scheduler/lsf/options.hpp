// bsub's options, from a script or a profile.
#pragma once

#include <string_view>
#include <vector>

#include "rq/scheduler/common/job_script.hpp"
#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

/// In the order in which they were written, with repeats.
using Options = std::vector<SubmitOption>;

/// Throws InputError.
Options read_options(const std::vector<DirectiveLine>& lines);

/// The use of a flag that counts; null if there is none.
const SubmitOption* last_use(const Options& options, std::string_view flag);
void remove_flag(Options& options, std::string_view flag);

/// Every simple `-R`, merged. Throws InputError.
Requirement requirement_of(const Options& options);
/// The parts of every `-gpu`, by name.
NamedValues gpu_settings(const Options& options);

/// Throws InputError.
Directives directives_of(const Options& options, const Dialect& dialect);

/// For Backend::read_option.
TypedOption read_typed_option(std::span<const std::string> words);

}  // namespace rq::lsf
