#pragma once

#include <string>
#include <string_view>

namespace rq {

/// A job's name less its run numbers, as the class of a job that has none: "align_017" gives "align".
std::string class_from_name(std::string_view name);

}  // namespace rq
