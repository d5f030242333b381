#include "rq/scheduler/slurm/files.hpp"

#include <fmt/format.h>

#include "rq/os/identity.hpp"
#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/slurm/arguments.hpp"

namespace rq::slurm {
namespace {

// A batch script is task 0 on node 0 of the step "batch". Empty for a field that Slurm leaves as it is.
std::string field_pattern(char letter, std::string_view width, const Submission& submission) {
  const auto field = [&](char name) { return fmt::format("%{}{}", width, name); };
  switch (letter) {
    case 'A': return field('A');
    case 'j':
    case 'J': return field(submission.array ? 'j' : 'A');
    case 'a': return submission.array ? field('a') : "4294967294";
    case 'n':
    case 't': return fmt::format("{:0{}}", 0, to_integer(width, 1, 10).value_or(1));
    case 'N': return "%N";
    case 's': return "batch";
    case 'u': return literal_pattern(os::login_name());
    case 'x': return literal_pattern(submission.name);
    default: return letter == '%' ? "%%" : "";
  }
}

std::string from_slurm_pattern(std::string_view rest, const Submission& submission) {
  if (equal_ignoring_case(rest, "none")) return "/dev/null";
  // A backslash anywhere turns all fields off.
  if (contains(rest, "\\")) return literal_pattern(replace_all(rest, "\\", ""));
  std::string pattern;
  while (!rest.empty()) {
    const std::size_t letter =
        rest.front() == '%' ? rest.find_first_not_of("0123456789", 1) : std::string_view::npos;
    const std::string field =
        letter < rest.size() ? field_pattern(rest[letter], rest.substr(1, letter - 1), submission) : "";
    pattern += field.empty() ? literal_pattern(rest.substr(0, 1)) : field;
    rest.remove_prefix(field.empty() ? 1 : letter + 1);
  }
  return pattern;
}

}  // namespace

std::string output_or_default(const Submission& submission) {
  if (!submission.output.empty()) return submission.output;
  return submission.array ? "slurm-%A_%a.out" : "slurm-%j.out";
}

JobFiles job_files(const Submission& submission) {
  const JobArguments arguments = job_arguments(submission.directives, {}, MemoryStyle::per_node);
  const auto folder = arguments.value_of("chdir");
  return {.directory = folder ? submission.directory / *folder : submission.directory,
          .output = from_slurm_pattern(output_or_default(submission), submission),
          .error = from_slurm_pattern(arguments.value_of("error").value_or(""), submission)};
}

}  // namespace rq::slurm
