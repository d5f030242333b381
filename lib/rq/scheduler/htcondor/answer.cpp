// What condor_submit's answer means.
#include <fmt/format.h>

#include "rq/scheduler/htcondor/description.hpp"

namespace rq::htcondor {
namespace {

/// The cluster of a line such as "3.0 - 3.2".
std::optional<std::string_view> cluster_in(std::string_view line) {
  const auto words = split_words(line);
  if (words.size() != 3 || words[1] != "-") return std::nullopt;
  const auto [cluster, process] = split_once(words[0], '.');
  if (!all_digits(cluster) || !all_digits(process) || split_once(words[2], '.').first != cluster) {
    return std::nullopt;
  }
  return cluster;
}

SendStatus outcome_of_failure(std::string_view message) {
  if (contains_any(message, {"Can't find address", "Failed to connect to"})) return SendStatus::not_sent;
  if (contains_any(message, {"MAX_JOBS_", "SUBMIT_REQUIREMENT", "Submit requirement"}))
    return SendStatus::refused;
  // A commit whose answer was lost fails in the same words as one that was refused.
  if (contains_any(message, {"Failed to commit", "imed out"}) || !contains_any(message, {"ERROR"}))
    return SendStatus::unknown;
  return SendStatus::refused;
}

}  // namespace

SubmitAnswer read_answer(const os::CommandResult& result, const Submission& submission) {
  SubmitAnswer answer;
  Strings notices;
  for (const std::string_view line : split_lines(result.out)) {
    if (const auto cluster = cluster_in(line)) {
      answer.base_id = fmt::format("{}{}", *cluster, has_own_indices(submission) ? "[]" : "");
    } else if (!trim(line).empty()) {
      notices.emplace_back(line);
    }
  }
  if (!trim(result.err).empty()) notices.emplace_back(trim(result.err));
  answer.message = join(notices, "\n");
  if (result.ok() && !answer.base_id.empty()) {
    answer.status = SendStatus::accepted;
    return answer;
  }
  // A site's wrapper may pass on a refusal and still exit with 0.
  const bool names_no_job = answer.base_id.empty() && !contains(answer.message, "submitted to cluster");
  const bool says_no = result.exited_with(1) || (result.ok() && contains(answer.message, "ERROR"));
  answer.base_id.clear();
  if (!result.started()) answer.status = SendStatus::not_sent;
  if (says_no && names_no_job) answer.status = outcome_of_failure(answer.message);
  if (answer.status != SendStatus::refused) answer.message = result.describe();
  answer.temporary = answer.is_cap =
      contains(answer.message, "MAX_JOBS_") && !contains(answer.message, "PER_SUBMISSION");
  return answer;
}

}  // namespace rq::htcondor
