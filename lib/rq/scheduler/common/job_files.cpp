#include "rq/scheduler/common/job_files.hpp"

#include <set>

#include "rq/scheduler/script/launcher.hpp"

namespace rq {

std::string literal_pattern(std::string_view path) { return replace_all(path, "%", "%%"); }

std::string files_pattern(std::string_view output, const Submission& submission, std::string_view name,
                          FieldRules rules) {
  const bool is_array = submission.array.has_value();
  const OutputFields fields{std::string(is_array ? rules.task : rules.job), "%A",
                            std::string(is_array ? "%a" : rules.no_index), literal_pattern(name)};
  return expand_output(output, fields, literal_pattern);
}

std::string in_folder_if_one(std::string pattern, const Path& directory, std::string_view usual_name) {
  std::error_code ignored;
  const bool is_folder = pattern.empty() || pattern.ends_with('/') ||
                         std::filesystem::is_directory(directory / replace_all(pattern, "%%", "%"), ignored);
  return is_folder ? (Path(pattern) / usual_name).string() : std::move(pattern);
}

std::string host_names(std::string_view list) {
  std::set<std::string_view> seen;
  std::vector<std::string_view> hosts;
  for (std::string_view host : split_words(list, "+: \t\n")) {
    host = split_once(host, '/').first;
    if (contains(host, "*")) host = split_once(host, '*').second;
    if (seen.insert(host).second) hosts.push_back(host);
  }
  return join(hosts, ",");
}

}  // namespace rq
