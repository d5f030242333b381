// bsub's options, from a script or a profile.
#pragma once

#include <string_view>
#include <vector>

#include "rq/scheduler/common/submit_options.hpp"
#include "rq/scheduler/lsf/requirement.hpp"

namespace rq::lsf {

using Options = SubmitOptions;

/// Throws InputError.
Options read_options(const std::vector<DirectiveLine>& lines);

/// Every simple `-R`, merged. Throws InputError.
Requirement requirement_of(const Options& options);
/// The parts of every `-gpu`, by name.
NamedValues gpu_settings(const Options& options);

/// Throws InputError.
Directives directives_of(const Options& options, const Dialect& dialect);

/// For Backend::read_option.
TypedOption read_typed_option(std::span<const std::string> words);

}  // namespace rq::lsf
