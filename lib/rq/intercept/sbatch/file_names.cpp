#include "rq/intercept/sbatch/file_names.hpp"

#include "rq/jobs/output_pattern.hpp"

namespace rq {

std::string with_shown_id(const std::string& pattern, JobId shown_id, bool is_array) {
  std::string filled = !pattern.empty() ? pattern : is_array ? "slurm-%A_%a.out" : "slurm-%j.out";
  for (const char letter : std::string_view(is_array ? "A" : "AjJ"))
    filled = fill_field(filled, letter, std::to_string(shown_id));
  return filled;
}

void name_slurm_files(JobSpec& spec, JobId shown_id, JobId /*own_shown_id*/) {
  const bool is_array = spec.array_index.has_value();
  spec.output = with_shown_id(spec.output, shown_id, is_array);
  for (std::string& directive : spec.directives) {
    if (directive.starts_with("--error=")) directive = with_shown_id(directive, shown_id, is_array);
  }
}

}  // namespace rq
