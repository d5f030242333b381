#include "rq/jobs/logs/files.hpp"

#include <fmt/format.h>

#include "rq/jobs/output_pattern.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

// "c01" of "c[01-04,7],d1".
std::string first_node(std::string_view nodes) {
  const std::string_view name = nodes.substr(0, nodes.find_first_of(",["));
  const std::string_view rest = nodes.substr(name.size());
  if (!rest.starts_with('[')) return std::string(name);
  return fmt::format("{}{}", name, rest.substr(1, rest.find_first_of("-,]") - 1));
}

// Empty if it is not known.
std::string field_value(char letter, const Job& job, TaskStart start) {
  switch (letter) {
    case 'A': return job.job_id.substr(0, job.job_id.find_first_not_of("0123456789"));
    case 'a': return job.task_index ? std::to_string(*job.task_index) : "";
    case 'j': return std::string(start.task_number);
    case 'J': return job.job_id;
    case 'N': return first_node(start.node);
    default: return letter == '%' ? "%" : "";
  }
}

std::string absolute_path(const Path& directory, std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path.empty() ? "" : (directory / path).string();
}

std::string expand_pattern(std::string_view pattern, const Job& job, TaskStart start) {
  std::string path;
  for (std::size_t mark = pattern.find('%'); mark != std::string_view::npos; mark = pattern.find('%')) {
    const std::size_t letter = pattern.find_first_not_of("0123456789", mark + 1);
    const std::string value = letter < pattern.size() ? field_value(pattern[letter], job, start) : "";
    if (value.empty()) return "";
    const Count width = to_integer(pattern.substr(mark + 1, letter - mark - 1)).value_or(0);
    path += fmt::format("{}{:0>{}}", pattern.substr(0, mark), value, std::clamp<Count>(width, 1, 10));
    pattern.remove_prefix(letter + 1);
  }
  return path.append(pattern);
}

}  // namespace

JobFiles expand_files(const JobFiles& patterns, const Job& job, TaskStart start) {
  const std::string& directory = patterns.directory;
  JobFiles files{directory, absolute_path(directory, expand_pattern(patterns.output, job, start)),
                 absolute_path(directory, expand_pattern(patterns.error, job, start))};
  if (files.error == files.output) files.error.clear();
  return files;
}

JobFiles files_in_submission(Ledger& ledger, const Job& job, const JobFiles& patterns, TaskStart start) {
  const std::string& directory = patterns.directory;
  // The scheduler is told to discard the output of tasks that open their own.
  if (const auto spec = patterns.output == "/dev/null" ? stored_spec(ledger, job) : std::nullopt) {
    const std::string own = has_field(spec->output, 'i')
                                ? literal_path(with_own_fields(job, *spec)).value_or("")
                                : spec->own_output;
    if (!own.empty()) return {directory, absolute_path(directory, own)};
  }
  return expand_files(patterns, job, start);
}

JobFiles latest_files(Ledger& ledger, const Job& job, const std::vector<Attempt>& attempts) {
  const Attempt* const last = attempts.empty() ? nullptr : &attempts.back();
  const bool is_sent_since = job.submission && (last == nullptr || last->submission != job.submission);
  JobFiles files;
  if (is_sent_since) {
    files = files_in_submission(ledger, job, submission_files(ledger, *job.submission));
  } else if (last != nullptr) {
    files = {last->submission ? submission_files(ledger, *last->submission).directory : "", last->output,
             last->error};
  }
  if (files.directory.empty()) files.directory = stored_spec(ledger, job).value_or(JobSpec{}).directory;
  return files;
}

}  // namespace rq
