// qsub's options, as a script's comments or a profile state them.
#pragma once

#include <string_view>

#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// Every line that starts with "#$". Each of `others` is one option with its values, in shell quoting. A
/// parallel environment is there as "-pe NAME", without its slots.
Directives parse_script(std::string_view script, const Dialect& dialect);
Directives parse_directives(const Strings& directives, const Dialect& dialect);

}  // namespace rq::gridengine
