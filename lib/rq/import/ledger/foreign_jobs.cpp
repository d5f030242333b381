#include "rq/import/ledger/foreign_jobs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/jobs.hpp"
#include "rq/ledger/sites.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

constexpr Count foreign_jobs_per_page = 5000;

void make_inert(Job& job) {
  // A pass looks for deferred jobs by their state alone.
  if (job.state == State::deferred || job.state == State::submitting) {
    job.state = GuardedState(State::pending);
    job.reason = Reason::quoting("it waits in the ledger that it was imported from");
  }
  // A pass may also revive a job that ended for this reason.
  if (job.reason.kind == Reason::Kind::parent_lost) job.reason = Reason::quoting(describe(job.reason));
  job.settled = true;
  job.version = 0;
  job.retries_left = job.continues_left = 0;
  if (job.pack) job.pack = 0;
  job.line = unsorted_line;
  for (auto* const number : {&job.key_part, &job.revision, &job.script}) number->reset();
  for (auto* const instant : {&job.missing_since, &job.last_seen, &job.update_deadline}) instant->reset();
  for (auto* const text :
       {&job.update_queue, &job.bundle, &job.profile, &job.environment, &job.gate, &job.encoded_spec})
    text->clear();
}

}  // namespace

std::string origin_of(const Job& job) {
  // A bundle's name is random. A pilot has none.
  return fmt::format("{}:{}:{}", job.id, to_epoch(job.submitted),
                     job.bundle.empty() ? job.site + ":" + job.pool : job.bundle);
}

JobId id_in_origin(std::string_view origin) { return to_integer(split_once(origin, ':').first).value_or(0); }

ForeignJobs::ForeignJobs(Ledger& other, CopyOptions options) : other_(other), options_(std::move(options)) {
  constexpr std::string_view everything =
      "(SELECT site, source, user FROM job UNION ALL SELECT site, source, user FROM daily_total)";
  is_users_own_ =
      other
          .value<bool>(fmt::format("SELECT 1 FROM {} WHERE source != 'others' AND user = ?", everything),
                       options_.own_user)
          .has_value();
  if (!options_.site.empty() &&
      other.value<Count>(fmt::format("SELECT count(DISTINCT site) FROM {}", everything)) > 1)
    throw InputError(other.path().string() + " has several sites, which keep their names; leave out --site");
  for (const SiteRecord& site : known_sites(other)) listed_[site.name] = site.listed;
  last_id_ = next_job_id(other) - 1;
}

std::vector<ForeignJob> ForeignJobs::next_page() {
  std::vector<ForeignJob> page;
  for (bool more = true; more && page.empty();) {
    other_.transact([&] {
      std::vector<Job> jobs = jobs_after(other_, last_read_, foreign_jobs_per_page);
      more = !jobs.empty();
      for (Job& job : jobs) {
        last_read_ = job.id;
        if (is_wanted(job)) page.push_back(read(std::move(job)));
      }
    });
  }
  return page;
}

bool ForeignJobs::is_wanted(const Job& job) const {
  return (options_.account.empty() || job.account == options_.account) &&
         job.submitted < options_.range.until && job.ended.value_or(distant_future) >= options_.range.since;
}

JobSource ForeignJobs::source_here(bool is_own_there, const std::string& user) const {
  return (is_own_there && is_users_own_) || user == options_.own_user ? JobSource::imported
                                                                      : JobSource::others;
}

ForeignJob ForeignJobs::read(Job job) const {
  ForeignJob foreign{
      .attempts = attempts_of(other_, job.id), .loans = loans_of(other_, job), .version = job.version};
  if (job.source == JobSource::rq) {
    foreign.origin = origin_of(job);
  } else if (Query row = other_.query("SELECT origin, version FROM copied_job WHERE job = ?", job.id);
             row.next()) {
    row.read(foreign.origin, foreign.version);
  }
  const auto listed = listed_.find(job.site);
  if (!options_.site.empty()) job.site = options_.site;
  const auto keep_submission = [&](std::optional<SubmissionId> id) {
    auto submission = id && !foreign.submissions.contains(*id) ? find_submission(other_, *id) : std::nullopt;
    if (!submission || submission->status != SendStatus::accepted) return;
    submission->site = job.site;
    submission->recorded = false;
    submission->measured_in.clear();
    foreign.submissions.emplace(*id, std::move(*submission));
  };
  keep_submission(job.submission);
  const auto close_if_open = [&](Attempt& attempt) {
    if (attempt.run.ended) return;
    // It counts as far as it was seen. A pass does not rewrite a run that just goes on.
    const bool was_listed = listed != listed_.end() && !job.missing_since;
    const Instant seen =
        std::max(attempt.seen, (was_listed ? listed->second : job.last_seen).value_or(distant_past));
    attempt.run.elapsed = attempt.elapsed_at(seen);
    attempt.run.ended = attempt.seen = seen;
  };
  for (const Attempt& attempt : foreign.attempts) keep_submission(attempt.submission);
  std::ranges::for_each(foreign.attempts, close_if_open);
  std::ranges::for_each(foreign.loans, close_if_open);
  job.source = source_here(job.source != JobSource::others, job.user);
  make_inert(job);
  foreign.job = std::move(job);
  return foreign;
}

std::vector<DailyTotal> ForeignJobs::daily_totals() const {
  std::vector<DailyTotal> totals;
  scan_daily_totals(other_, {}, options_.range, [&](const DailyTotal& total) {
    if (!options_.account.empty() && total.account != options_.account) return;
    DailyTotal& copy = totals.emplace_back(total);
    copy.source = name_of(source_here(total.source != name_of(JobSource::others), total.user));
    if (!options_.site.empty()) copy.site = options_.site;
  });
  return totals;
}

}  // namespace rq
