#pragma once

#include <string>
#include <string_view>

namespace rq {

/// A job's name less its run numbers, as the class of a job that has none: "align_017" gives "align".
std::string class_from_name(std::string_view name);

/// The same, but Snakemake's comment "rule_align_wildcards_s1" gives the rule, "align".
std::string class_from_labels(std::string_view name, std::string_view comment);

}  // namespace rq
