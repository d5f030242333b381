#include "rq/intercept/sbatch/dependencies.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/intercept/status/shown_jobs.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/scheduler/slurm/options.hpp"

namespace rq {
namespace {

// The id under which Slurm knows all of these jobs, for good.
std::string lasting_slurm_id(const Site& site, const std::vector<ShownJob>& parents, std::string_view kind) {
  const Job first = existing_job(site.ledger(), parents.front().ledger_id);
  const auto is_sent_with_first = [&](const ShownJob& parent) {
    const Job job = existing_job(site.ledger(), parent.ledger_id);
    return !job.job_id.empty() && job.submission == first.submission &&
           (!job.may_run_again() || is_final(job.state));
  };
  if (site.backend().name != "slurm" || !std::ranges::all_of(parents, is_sent_with_first)) {
    throw UnsupportedError(
        fmt::format("--dependency with {} needs a job that Slurm has and that rq will not retry, which {} is "
                    "not; afterok and afterany work for any job",
                    kind, parents.front().id));
  }
  return parents.size() == 1 ? first.job_id : std::string(split_once(first.job_id, '_').first);
}

// What is left of a condition such as "afterok:1:2" for Slurm to see to.
std::string rest_of_condition(const Site& site, std::string_view condition, bool is_alternative,
                              JobOptions& options) {
  Strings words = word_list(condition, ":");
  // A bare id is Slurm's old spelling of afterany.
  if (!words.empty() && is_digit(words.front().front())) words.insert(words.begin(), "afterany");
  if (words.size() < 2) return std::string(condition);
  const std::string& kind = words.front();
  Strings* const ledger_parents = is_alternative       ? nullptr
                                  : kind == "afterok"  ? &options.after
                                  : kind == "afterany" ? &options.after_any
                                                       : nullptr;
  Strings rest{kind};
  for (const std::string_view word : std::span(words).subspan(1)) {
    const std::string_view id = word.substr(0, word.find('+'));
    const auto name = to_shown_name(id);
    if (!name) {
      rest.emplace_back(word);
      continue;
    }
    const std::vector<ShownJob> parents = jobs_named(site.ledger(), site.name(), *name);
    if (parents.empty()) throw InputError(fmt::format("Job dependency problem: there is no job {}", id));
    if (ledger_parents == nullptr) {
      rest.push_back(lasting_slurm_id(site, parents, is_alternative ? "'?'" : kind) +
                     std::string(word.substr(id.size())));
      continue;
    }
    for (const ShownJob& parent : parents) ledger_parents->push_back(std::to_string(parent.ledger_id));
  }
  return rest.size() > 1 ? join(rest, ":") : "";
}

}  // namespace

void take_dependencies(const Site& site, Directives& directives, JobOptions& options) {
  const std::string dependency = slurm::last_value(directives.options, "dependency").value_or("");
  std::erase_if(directives.options,
                [](const std::string& option) { return option.starts_with("--dependency="); });
  directives.dependencies.clear();
  const bool is_alternative = contains(dependency, "?");
  Strings rest;
  for (const std::string_view condition : split_words(dependency, ",?")) {
    if (std::string left = rest_of_condition(site, condition, is_alternative, options); !left.empty())
      rest.push_back(std::move(left));
  }
  if (!rest.empty()) directives.options.push_back("--dependency=" + join(rest, is_alternative ? "?" : ","));
}

}  // namespace rq
