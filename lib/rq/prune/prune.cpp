#include "rq/prune/prune.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/prune/daily_sums.hpp"

namespace rq {
namespace {

constexpr Count jobs_pruned_at_once = 5000;

// A condition on `job`, with `until` as ?1. A job that stays and has not completed may still run, by itself
// or through --again, and so needs its parents, and they need theirs.
constexpr std::string_view can_be_dropped =
    "settled AND ended < ?1 AND id NOT IN (SELECT job FROM pilot)"
    " AND id NOT IN (SELECT job FROM missed_sending)"
    " AND id NOT IN (SELECT job FROM pack WHERE closed IS NULL)"
    " AND id NOT IN (WITH RECURSIVE needed (id) AS ("
    "  SELECT parent FROM gate_parent WHERE gate IN (SELECT gate FROM job"
    "   WHERE gate NOT NULL AND state != 'completed'"
    "   AND (NOT settled OR ended >= ?1 OR id IN (SELECT job FROM missed_sending)))"
    "  UNION SELECT parent FROM needed CROSS JOIN job child ON child.id = needed.id"
    "   CROSS JOIN gate_parent p ON p.gate = child.gate WHERE child.state != 'completed')"
    " SELECT id FROM needed)";

Path new_backup_path(const Ledger& ledger, Instant now) {
  const std::string stem = fmt::format("{}.{}", ledger.path().string(), format_utc(now, "%Y%m%dT%H%M%SZ"));
  Path path = stem + ".backup";
  for (Count number = 2; os::file_exists(path); ++number) path = fmt::format("{}-{}.backup", stem, number);
  return path;
}

// A command that is calling the scheduler comes back to its jobs, even if they were cancelled meanwhile.
Instant before_calls_under_way(Ledger& ledger, Instant until, Instant now) {
  const auto first = ledger.value<Instant>(
      "SELECT min(created) FROM submission WHERE stage IN ('reserved', 'sending') AND deadline >= ?", now);
  return std::min(until, first.value_or(until));
}

// Gives the ids that it dropped.
std::vector<JobId> drop_some_jobs(Ledger& ledger, Instant until, JobId after) {
  std::vector<JobId> ids;
  for (Query rows = ledger.query(
           fmt::format("SELECT id FROM job WHERE {} AND id > ?2 ORDER BY id LIMIT ?3", can_be_dropped), until,
           after, jobs_pruned_at_once);
       rows.next();)
    ids.push_back(rows.get<JobId>());
  DailySums sums(until);
  for (const JobId id : ids) {
    const Job job = existing_job(ledger, id);
    std::vector<Attempt> attempts = attempts_of(ledger, id);
    std::ranges::move(loans_of(ledger, job), std::back_inserter(attempts));
    std::ranges::stable_sort(attempts, {}, [](const Attempt& attempt) { return attempt.run.started; });
    sums.add(job, attempts);
    delete_job(ledger, id);
  }
  for (const DailyTotal& total : sums.totals()) insert_daily_total(ledger, total);
  forget_spending(ledger, until);
  return ids;
}

void drop_what_no_job_needs(Ledger& ledger, Instant until) {
  ledger.run(
      "DELETE FROM submission WHERE deadline < ?"
      " AND NOT EXISTS (SELECT 1 FROM job WHERE submission = submission.id)"
      " AND NOT EXISTS (SELECT 1 FROM attempt WHERE submission = submission.id)"
      " AND id NOT IN (SELECT submission FROM missed_sending)",
      until);
  ledger.run(
      "DELETE FROM gate_parent WHERE NOT EXISTS (SELECT 1 FROM job WHERE id = parent)"
      " OR NOT EXISTS (SELECT 1 FROM job WHERE gate = gate_parent.gate)");
  ledger.run(
      "DELETE FROM workflow WHERE settled AND ended < ? AND id NOT IN (SELECT workflow FROM intercepted_job)",
      until);
  ledger.run("DELETE FROM bundle_folder WHERE NOT EXISTS (SELECT 1 FROM job WHERE id = bundle_folder.job)");
}

}  // namespace

void check_prune_time(const Profile& profile, Instant until, Instant now) {
  const Limit* earliest = nullptr;
  Instant since = now + 1s;
  for (const Limit& limit : profile.limits) {
    if (!limit.period || limit.period->around(now).since >= since) continue;
    earliest = &limit;
    since = limit.period->around(now).since;
  }
  if (until <= since) return;
  if (earliest == nullptr)
    throw InputError("--until is in the future; give a date that has passed, or an age such as 365d");
  throw InputError(fmt::format(
      "the budget {} counts jobs from {} on, so nothing was pruned; give --until {} or earlier",
      in_quotes(earliest->title()), format_instant(since), period_label(since, CalendarUnit::day)));
}

PruneResult preview_prune(Ledger& ledger, Instant until) {
  PruneResult result{.until = until};
  Query row = ledger.query(
      fmt::format(
          "SELECT total(goes), total(goes AND has_key), total(NOT goes) FROM (SELECT ifnull({}, 0) goes,"
          " key_part NOT NULL has_key FROM job WHERE coalesce(ended, submitted) < ?1)",
          can_be_dropped),
      until);
  if (row.next()) row.read(result.dropped, result.with_keys, result.kept);
  return result;
}

Count drop_old_jobs(Ledger& ledger, Instant until, Instant now,
                    const std::function<void(Count)>& on_progress) {
  until = before_calls_under_way(ledger, until, now);
  Count dropped = 0;
  for (std::vector<JobId> ids{0}; !ids.empty(); dropped += std::ssize(ids)) {
    on_progress(dropped);
    ledger.transact([&] { ids = drop_some_jobs(ledger, until, ids.back()); });
  }
  ledger.transact([&] { drop_what_no_job_needs(ledger, until); });
  return dropped;
}

PruneResult prune(Ledger& ledger, Instant until, Instant now, const ProgressStarter& start_stage) {
  PruneResult result = preview_prune(ledger, until);
  const Count expected = result.dropped;
  if (expected == 0) return result;
  result.backup = new_backup_path(ledger, now).string();
  ledger.back_up(result.backup);
  ledger.enlarge_cache();
  const ProgressCallback progress = start_stage("pruning");
  result.dropped = drop_old_jobs(ledger, until, now, [&](Count dropped) {
    progress(dropped, static_cast<double>(dropped) / static_cast<double>(expected));
  });
  try {
    ledger.run("VACUUM");
  } catch (const Error& error) {
    result.warning = error.what();
  }
  return result;
}

Columns<PruneResult> prune_columns() {
  using enum ColumnKind;
  return {{"until", instant, "Jobs that ended before this were dropped", &PruneResult::until},
          {"dropped", count, "Jobs of which only daily totals are left", &PruneResult::dropped},
          {"kept", count, "Older jobs that are unfinished, or that other jobs need", &PruneResult::kept},
          {"backup", text, "The file with a copy of the ledger as it was", &PruneResult::backup}};
}

}  // namespace rq
