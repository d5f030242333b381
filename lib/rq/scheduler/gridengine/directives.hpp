// qsub's options, as a script's comments or a profile state them.
#pragma once

#include <string_view>

#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// Every line that starts with "#$". Each of `options` is one option with its values, in shell quoting. A
/// soft request, or one for a part of the job, is enclosed by the options that begin and end that mode.
Directives parse_script(std::string_view script, const Dialect& dialect);
Directives parse_directives(const Strings& directives, const Dialect& dialect);
/// A file of default options, such as sge_request.
Directives parse_option_file(const Path& file, const Dialect& dialect);

/// For Backend::read_option.
TypedOption read_typed_option(std::span<const std::string> words);

}  // namespace rq::gridengine
