#include "rq/scheduler/htcondor/ads.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/common/identity.hpp"

namespace rq::htcondor {
namespace {

constexpr std::size_t max_listed_jobs = 2000;
/// The schedd evaluates a chain of alternatives by recursion.
constexpr std::size_t max_alternatives = 200;

std::optional<Count> cluster_of(const JobRef& job) {
  const std::string_view id = job.base_id.empty() ? job.job_id : job.base_id;
  return to_integer(id.substr(0, id.find_first_of(".[")));
}

std::string range_constraint(std::string_view attribute, const IndexRange& range) {
  if (range.size() == 1) return fmt::format("{} == {}", attribute, range.first);
  return fmt::format("{0} >= {1} && {0} <= {2} && ({0} - {1}) % {3} == 0", attribute, range.first, range.last,
                     range.step);
}

}  // namespace

Strings projected(Strings command, const Projection& projection) {
  command.emplace_back("-af:t");
  command.insert(command.end(), projection.values.begin(), projection.values.end());
  for (const std::string& name : projection.texts) {
    command.push_back(fmt::format(R"(replaceall("[[:cntrl:]]", {}, " "))", name));
  }
  return command;
}

std::string_view Ad::text(std::string_view name) const {
  const Strings& values = projection_->values;
  const Strings& texts = projection_->texts;
  std::size_t column = std::ranges::find(values, name) - values.begin();
  if (column == values.size()) column += std::ranges::find(texts, name) - texts.begin();
  if (column >= fields_.size() || fields_[column] == "undefined" || fields_[column] == "error") return "";
  return fields_[column];
}

std::optional<Count> Ad::number(std::string_view name) const {
  const auto value = to_real(text(name));
  if (!value || *value < 0 || *value > 1e11) return std::nullopt;
  return static_cast<Count>(*value);
}

std::optional<Instant> Ad::instant(std::string_view name) const {
  const Count seconds = number(name).value_or(0);
  return seconds > 0 ? std::optional{from_epoch(seconds)} : std::nullopt;
}

std::optional<Bytes> Ad::size(std::string_view name, Bytes unit) const {
  const Count units = number(name).value_or(0);
  return units > 0 ? std::optional{unit * units} : std::nullopt;
}

std::vector<Ad> parse_ads(std::string_view text, const Projection& projection) {
  if (!text.empty() && !text.ends_with('\n')) throw UnreachableError("HTCondor's answer was cut short");
  std::vector<Ad> ads;
  for (const std::string_view line : split_lines(text)) {
    if (!contains(line, "\t")) continue;
    auto fields = split(line, '\t');
    if (fields.size() != projection.values.size() + projection.texts.size()) {
      throw UnreachableError("cannot read this line from HTCondor: " + in_quotes(line));
    }
    ads.emplace_back(projection, std::move(fields));
  }
  return ads;
}

std::string string_literal(std::string_view text) {
  return '"' + replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\"") + '"';
}

std::string task_id(std::string_view base_id, std::optional<Count> index) {
  if (!base_id.ends_with("[]")) return fmt::format("{}.{}", base_id, index.value_or(0));
  return fmt::format("{}[{}]", base_id.substr(0, base_id.size() - 2), index.value_or(0));
}

Strings job_constraints(std::span<const JobRef> jobs) {
  // This is is_same_job() for the schedd to evaluate. Cluster numbers start again when it is reinstalled.
  std::set<std::string> single_tokens;
  std::map<std::pair<std::string, std::string>, std::set<Count>> tasks;
  for (const JobRef& job : jobs) {
    const auto cluster = cluster_of(job);
    const auto process = to_integer(split_once(job.job_id, '.').second);
    if (!job.token.empty() && job.index) {
      tasks[{"RqToken =?= " + string_literal(job.token), "RqIndex"}].insert(*job.index);
    } else if (!job.token.empty()) {
      single_tokens.insert(string_literal(job.token));
    } else if (cluster && process) {
      const auto latest = to_epoch(job.submitted + longest_submission);
      tasks[{fmt::format("ClusterId == {} && QDate <= {}", *cluster, latest), "ProcId"}].insert(*process);
    }
  }
  Strings alternatives;
  for (const auto& [key, numbers] : tasks) {
    for (const IndexRange& range : index_ranges(std::vector(numbers.begin(), numbers.end()))) {
      alternatives.push_back(fmt::format("({} && {})", key.first, range_constraint(key.second, range)));
    }
  }
  Strings lists;
  for (const auto& list : id_lists({single_tokens.begin(), single_tokens.end()})) {
    lists.push_back(fmt::format("member(RqToken, {{{}}})", list));
  }
  Strings constraints = id_lists(alternatives, " || ", max_alternatives);
  if (constraints.size() == 1 && lists.size() == 1) return {constraints.front() + " || " + lists.front()};
  constraints.insert(constraints.end(), lists.begin(), lists.end());
  return constraints;
}

std::string cluster_constraint(std::span<const JobRef> jobs) {
  std::set<std::string> clusters;
  std::set<std::string> tokens;
  for (const JobRef& job : jobs) {
    if (const auto cluster = cluster_of(job)) {
      clusters.insert(std::to_string(*cluster));
    } else {
      tokens.insert(string_literal(job.token));
    }
  }
  if (clusters.size() + tokens.size() > max_listed_jobs) return "true";
  return fmt::format("member(ClusterId, {{{}}}) || member(RqToken, {{{}}})", join(clusters, ","),
                     join(tokens, ","));
}

}  // namespace rq::htcondor
