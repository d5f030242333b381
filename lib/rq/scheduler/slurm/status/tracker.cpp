#include "rq/scheduler/slurm/status/tracker.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/cluster_cache.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/scheduler/slurm/status/accounting.hpp"
#include "rq/scheduler/slurm/status/components.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"

namespace rq::slurm {
namespace {

// Accounting usually has a job's end within half a second.
constexpr Milliseconds accounting_lag = 600ms;

std::string own_jobs_option() { return fmt::format("--user={}", os::user_id()); }

// Queries run in UTC.
std::string window_option(std::string_view name, Instant instant) {
  return fmt::format("--{}={}", name,
                     format_utc(std::max(instant, distant_past + one_day), "%Y-%m-%dT%H:%M:%S"));
}

bool says_no_accounting(const os::CommandResult& result) {
  return contains(result.err, "accounting storage is disabled") ||
         contains(result.out, "accounting storage is disabled") ||
         contains(result.err, "accounting_storage/none");
}

}  // namespace

std::vector<ListedJob> Tracker::list(std::span<const JobRef> jobs, bool all) const {
  const std::string separator = random_separator();
  Strings argv{"squeue", "--noheader", "--all", "--states=all", "--array", "--noconvert", own_jobs_option()};
  std::set<std::string> numbers;
  for (const JobRef& job : all ? jobs.first(0) : jobs) numbers.insert(number_of(job.job_id));
  const bool narrow = !numbers.empty() && !numbers.contains("") && numbers.size() <= most_ids_in_a_query;
  if (narrow) argv.push_back("--jobs=" + join(numbers, ","));
  argv.push_back(squeue_format(listing_fields, separator));
  const os::CommandResult result = commands_.query(argv);
  if (narrow && numbers.size() == 1 && result.exited_with(1) &&
      contains(result.err, "Invalid job id specified"))
    return {};
  if (!result.ok() || (result.out.empty() && contains(result.err, "Invalid user")))
    SchedulerCommands::fail(result);
  require_real_listing(std::move(argv), result.out, separator);
  std::vector<ListedJob> listed = read_listing(result.out, separator);
  ComponentGatherer components;
  std::erase_if(listed, [&](ListedJob& entry) { return components.take(entry.job); });
  for (Observation& job : std::move(components).finish(jobs)) {
    const Count restarts = job.all_runs ? 0 : 1;
    listed.push_back({.job = std::move(job), .restarts = restarts});
  }
  return listed;
}

// A site's wrapper may print a banner before an empty list, or in place of the list.
void Tracker::require_real_listing(Strings argv, std::string_view output, std::string_view separator) const {
  if (trim(output).empty() || contains(output, separator)) return;
  std::erase(argv, "--noheader");
  if (contains(commands_.query(argv).out, separator)) return;
  throw UnreachableError(
      fmt::format("{} printed no list of jobs, only {}", argv.front(), in_quotes(trim(output))));
}

// Anybody may change a job's comment, so a missing token proves nothing. The command line in accounting does,
// and failing that the job's name has to agree.
std::vector<ListedJob> Tracker::list_identified(std::span<const JobRef> jobs, bool all) {
  std::vector<ListedJob> listed = list(jobs, all);
  std::unordered_map<std::string_view, Observation*> unmarked;
  for (ListedJob& entry : listed) {
    if (entry.job.token.empty()) unmarked.emplace(entry.job.job_id, &entry.job);
  }
  std::set<std::string> numbers;
  Instant since = os::now();
  for (const JobRef& job : jobs) {
    const auto found = job.token.empty() ? unmarked.end() : unmarked.find(job.job_id);
    if (found == unmarked.end()) continue;
    found->second->shows_token = !job.name.empty() && found->second->name != job.name;
    numbers.insert(number_of(job.job_id));
    since = std::min(since, job.submitted);
  }
  const auto take_verdict = [&](Observation&& recorded) {
    const auto found = unmarked.find(recorded.job_id);
    if (found == unmarked.end() || found->second->submitted != recorded.submitted || recorded.name.empty())
      return;
    if (token_decides(recorded)) found->second->shows_token = true;
    found->second->token = recorded.token;
  };
  try {
    for (const std::string& ids : id_lists({numbers.begin(), numbers.end()}))
      ask_accounting({own_jobs_option(), window_option("starttime", since - clock_slack), "--jobs=" + ids},
                     {take_verdict});
  } catch (const UnreachableError&) {  // NOLINT(bugprone-empty-catch): the names decide
  }
  return listed;
}

std::vector<JobRef> Tracker::confirmed(std::span<const JobRef> jobs, bool (*wanted)(State)) {
  std::vector<JobRef> live;
  std::ranges::copy_if(jobs, std::back_inserter(live), [](const JobRef& job) { return !job.job_id.empty(); });
  if (live.empty()) return live;
  const std::vector<ListedJob> listed = list_identified(live);
  std::unordered_map<std::string_view, const Observation*> by_id;
  for (const ListedJob& entry : listed) by_id.emplace(entry.job.job_id, &entry.job);
  std::erase_if(live, [&](const JobRef& job) {
    const auto found = by_id.find(job.job_id);
    return found == by_id.end() || !wanted(found->second->state) || !is_same_job(job, *found->second);
  });
  return live;
}

bool Tracker::may_have_accounting() const {
  const std::string setting = setup_.site.setting("accounting");
  return setting.empty() ? commands_.has_program("sacct") : setting == "true";
}

bool Tracker::ask_accounting(const Strings& filters, const HistorySink& sink, std::span<const JobRef> known) {
  if (!may_have_accounting()) return false;
  const std::string separator = random_separator();
  while (true) {
    const std::string fields = accounting_fields(has_submit_line_);
    const Strings command{"sacct",        "--noheader",  "--parsable",
                          "--duplicates", "--noconvert", "--delimiter=" + separator};
    const Strings argv = concat(concat(command, filters), {"--format=" + fields});
    const os::CommandResult result = commands_.query(argv);
    // Some versions exit with 0 when the database drops the connection.
    if (result.ok() && !contains(result.err, "sacct: error:") && !says_no_accounting(result)) {
      require_real_listing(argv, result.out, separator);
      ComponentGatherer components;
      const auto sort_out = [&](Observation&& job) {
        if (!components.take(job)) sink.job(std::move(job));
      };
      read_accounting(result.out, fields, separator, {sort_out, sink.bad_row});
      for (Observation& job : std::move(components).finish(known)) sink.job(std::move(job));
      return true;
    }
    if (says_no_accounting(result)) return false;
    if (!has_submit_line_ || !contains(result.err, "SubmitLine")) SchedulerCommands::fail(result);
    has_submit_line_ = false;
  }
}

bool Tracker::consult_accounting(StatusBuilder& builder, bool first_time) {
  const HistorySink sink{
      .job = [&](Observation&& job) { builder.add_record(std::move(job)); },
      .bad_row = [&](std::size_t,
                     const std::string& why) { builder.doubt("a row from sacct is unreadable: " + why); }};
  StatusBuilder::Questions questions = builder.open_questions();
  const Strings filters{own_jobs_option(),
                        window_option("starttime", std::min(questions.since, os::now()) - clock_slack)};
  if (first_time && (questions.by_token || questions.ids.size() > most_ids_in_a_query)) {
    if (!ask_accounting(filters, sink, builder.jobs_asked_about())) return false;
    // A query by time misses jobs that were never eligible, such as those cancelled while held.
    questions = builder.open_questions();
  }
  return std::ranges::all_of(id_lists(questions.ids), [&](const std::string& ids) {
    return ask_accounting({filters[0], filters[1], "--jobs=" + ids}, sink, builder.jobs_asked_about());
  });
}

Status Tracker::observe(const StatusQuery& query) {
  if (query.jobs.empty() && !query.list_all) return {};
  StatusBuilder builder(query, list_identified(query.jobs, query.list_all));
  bool has_accounting = may_have_accounting();
  try {
    has_accounting = has_accounting && consult_accounting(builder, true);
    if (has_accounting && builder.open_questions().fresh) {
      os::sleep_for(accounting_lag);
      has_accounting = consult_accounting(builder, false);
    }
  } catch (const UnreachableError& error) {
    builder.doubt(error.what());
  }
  return std::move(builder).finish(has_accounting);
}

void Tracker::read_history(const HistoryQuery& query, const HistorySink& sink) {
  // Longer than any job waits and runs, yet short enough to spare the database.
  constexpr Seconds longest_life = 180 * one_day;
  const std::string whose = query.all_users ? "--allusers" : own_jobs_option();
  Strings filters{whose, window_option("starttime", query.range.since),
                  window_option("endtime", std::max(std::min(query.range.until, os::now() + clock_slack),
                                                    query.range.since))};
  if (!query.account.empty()) filters.push_back("--accounts=" + query.account);

  // A job that crosses an edge of the range may have runs beyond it, so those jobs are fetched whole.
  std::multimap<std::string, Observation> crossing;
  const Instant lately = os::now() - 5min;
  const auto sort_out = [&](Observation&& job) {
    // A new job's first record may lack its name and index, so the full one would look like another job.
    if (job.name.empty() && job.partition.empty() && job.submitted > lately) return;
    const bool goes_on =
        !job.runs.empty() && (job.runs.back().interrupted || job.runs.back().state == State::pending);
    if (!goes_on && job.submitted >= query.range.since) return sink.job(std::move(job));
    std::string id = job.job_id;
    crossing.emplace(std::move(id), std::move(job));
  };
  if (!ask_accounting(filters, {sort_out, sink.bad_row})) {
    throw UnsupportedError(
        "this Slurm keeps no accounting that sacct can read, so there is no history to import");
  }
  std::set<std::string> numbers;
  for (const auto& [id, job] : crossing) numbers.insert(number_of(id));
  const auto complete = [&](Observation&& whole) {
    const auto [first, last] = crossing.equal_range(whole.job_id);
    const auto part = std::find_if(first, last, [&](const auto& entry) {
      const auto submitted = entry.second.submitted;
      const auto end = whole.runs.empty() || whole.ended ? whole.ended : whole.runs.back().ended;
      return whole.user == entry.second.user && whole.submitted <= submitted &&
             (!is_final(whole.state) || submitted <= end);
    });
    if (part != last) part->second = std::move(whole);
  };
  for (const std::string& ids : id_lists({numbers.begin(), numbers.end()})) {
    ask_accounting({whose, window_option("starttime", query.range.since - longest_life), "--jobs=" + ids},
                   {complete});
  }
  for (auto& [id, job] : crossing) sink.job(std::move(job));
}

bool Tracker::forgets_jobs() const {
  if (!may_have_accounting()) return true;
  if (setup_.site.setting("accounting") == "true") return false;
  const ClusterCache cache(setup_.state_folder, setup_.site, cluster_variables());
  if (const auto known = cache.find("accounting");
      known && known->age < (known->text == "failing" ? Seconds{10min} : one_day))
    return known->text != "works";
  const os::CommandResult probe = commands_.query({"sacct", "--noheader", "--allocations", own_jobs_option(),
                                                   "--jobs=1", "--starttime=now", "--format=JobID"});
  const std::string verdict = says_no_accounting(probe) ? "none" : probe.ok() ? "works" : "failing";
  if (!setup_.read_only) cache.keep("accounting", verdict);
  return verdict != "works";
}

}  // namespace rq::slurm
