#include "rq/jobs/id_mixups.hpp"

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

/// A longer list comes from a program, which does not mix them up.
constexpr std::size_t most_typed_ids = 20;

// The user's unfinished job whose id at the scheduler is this number, or that and a mark such as "_1".
std::optional<Job> job_with_number(const Site& site, const std::string& number) {
  const auto id = site.history().value<JobId>(
      "SELECT max(id) FROM job INDEXED BY job_by_scheduler_id WHERE job_id >= ?1 AND job_id < ?1 || '~' AND"
      " substr(job_id, length(?1) + 1, 1) NOT GLOB '[0-9]' AND site = ?2 AND source != 'others' AND ended IS "
      "NULL",
      number, site.name());
  return id ? find_job(site.history(), *id) : std::nullopt;
}

}  // namespace

void note_scheduler_ids(const Site& site, const std::vector<JobId>& ids) {
  if (ids.size() > most_typed_ids) return;
  for (const JobId id : ids) {
    if (const auto named = find_job(site.history(), id); named && !is_final(named->state)) continue;
    const auto meant = job_with_number(site, std::to_string(id));
    if (!meant) continue;
    const auto submission =
        meant->submission ? find_submission(site.history(), *meant->submission) : std::nullopt;
    site.note(
        fmt::format("no unfinished job has the ledger id {}, but that is the scheduler's id of {}; to select "
                    "that, write job_id={}",
                    id, job_title(*meant), submission ? submission->base_id : meant->job_id));
  }
}

void note_ledger_ids(const Site& site, const Strings& numbers) {
  if (numbers.empty() || numbers.size() > most_typed_ids || !site.history().exists()) return;
  for (const std::string& number : numbers) {
    const auto job = find_job(site.history(), to_integer(number).value_or(0));
    if (!job || job->site != site.name() || job->source != JobSource::rq || job_with_number(site, number))
      continue;
    if (job->ended && site.now() - *job->ended > one_day) continue;
    if (!find_jobs_by_scheduler_id(site.history(), site.name(), number).empty()) continue;
    site.note(
        fmt::format("a dependency takes the scheduler's ids, and {0} looks like the ledger's id of {1}; to "
                    "wait for that, use --after {0}",
                    number, job_title(*job)));
  }
}

}  // namespace rq
