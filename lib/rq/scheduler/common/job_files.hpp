// Pieces for Scheduler::files_of().
#pragma once

#include <string>
#include <string_view>

#include "rq/scheduler/types.hpp"

namespace rq {

/// The pattern that stands for exactly this path.
std::string literal_pattern(std::string_view path);

/// What a back end makes of the fields of Submission::output.
struct FieldRules {
  /// The pattern for %j in an array.
  std::string_view task;
  /// The same outside one.
  std::string_view job = "%A";
  /// What %a is outside an array.
  std::string_view no_index = "0";
};
std::string files_pattern(std::string_view output, const Submission& submission, std::string_view name,
                          FieldRules rules);

/// Several schedulers take a folder for a file, and put `usual_name` in it.
std::string in_folder_if_one(std::string pattern, const Path& directory, std::string_view usual_name);

/// The hosts of a list such as "a/0*2+a/2+b/0" or "2*a:b", each once, for Run::node.
std::string host_names(std::string_view list);

}  // namespace rq
