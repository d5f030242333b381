// The % fields of --output. The scheduler fills in most of them, and rq those that only it knows.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rq/jobs/spec.hpp"
#include "rq/model/job.hpp"

namespace rq {

bool has_field(std::string_view pattern, char letter);
/// `value` stays text, whatever percent signs it has.
std::string fill_field(std::string_view pattern, char letter, std::string_view value);
/// The path that a pattern without fields stands for.
std::optional<std::string> literal_path(std::string_view pattern);

/// The job's output with the fields filled in that rq knows, for a pattern with %i.
std::string with_own_fields(const Job& job, const JobSpec& spec);

/// Whether the like jobs of one command would all write to one file, unless a %a in it tells them apart.
bool has_shared_output(const JobSpec& spec);

}  // namespace rq
