#include "rq/jobs/output_pattern.hpp"

#include "rq/base/strings.hpp"

namespace rq {

bool has_field(std::string_view pattern, char letter) {
  return contains(pattern, "%") && contains(replace_all(pattern, "%%", ""), std::string{'%', letter});
}

std::string fill_field(std::string_view pattern, char letter, std::string_view value) {
  std::string filled;
  while (!pattern.empty()) {
    const std::string_view piece = pattern.substr(0, pattern.front() == '%' ? 2 : 1);
    filled += piece == std::string{'%', letter} ? replace_all(value, "%", "%%") : std::string(piece);
    pattern.remove_prefix(piece.size());
  }
  return filled;
}

std::optional<std::string> literal_path(std::string_view pattern) {
  if (contains(replace_all(pattern, "%%", ""), "%")) return std::nullopt;
  return replace_all(pattern, "%%", "%");
}

std::string with_own_fields(const Job& job, const JobSpec& spec) {
  std::string pattern = fill_field(spec.output, 'i', std::to_string(job.id));
  if (spec.array_index) pattern = fill_field(pattern, 'a', std::to_string(*spec.array_index));
  return fill_field(pattern, 'x', job.name);
}

bool has_shared_output(const JobSpec& spec) {
  return spec.ordinal && !spec.array_index && !spec.output.empty() && !spec.output.starts_with("/dev/") &&
         !has_field(spec.output, 'i') && !has_field(spec.output, 'j');
}

}  // namespace rq
