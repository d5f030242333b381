#include "rq/usage/job_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/agent/measurements.hpp"
#include "rq/base/shell.hpp"
#include "rq/jobs/logs/files.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/submissions.hpp"

namespace rq {
namespace {

void add_cost(ListedJob& row, const Attempt& attempt, Instant now) {
  const Run& run = attempt.run;
  const Seconds time = attempt.elapsed_at(now);
  row.core_hours = row.core_hours && run.cores ? std::optional{*row.core_hours + to_hours(time * *run.cores)}
                                               : std::nullopt;
  row.gpu_hours += to_hours(time * run.gpus.value_or(0));
  row.charge += to_hours(time) * attempt.hourly_charge;
}

void add_usage(ListedJob& row, const Attempt& attempt, Instant now) {
  const Run& run = attempt.run;
  row.elapsed = row.elapsed.value_or(0s) + attempt.elapsed_at(now);
  if (run.cpu) row.cpu = row.cpu.value_or(0ms) + *run.cpu;
  row.peak_mem = std::max(row.peak_mem, run.peak_mem);
  row.peak_gpu_mem = std::max(row.peak_gpu_mem, run.peak_gpu_mem);
  add_cost(row, attempt, now);
}

// The ledger gets a job's measurements only when it has ended.
void add_latest_sample(ListedJob& row) {
  const auto sent = row.job.submission ? find_submission(row.ledger, *row.job.submission) : std::nullopt;
  if (!sent || sent->measured_in.empty() || row.attempts.empty() || row.attempts.back().run.nodes > 1) return;
  const auto sample = last_sample(records_of(sent->measured_in, row.job.id));
  if (!sample || sample->time() < row.job.started) return;
  if (sample->reading.cpu && !row.attempts.back().run.cpu)
    row.cpu = row.cpu.value_or(0ms) + *sample->reading.cpu;
  row.peak_mem = std::max(row.peak_mem, sample->reading.peak_mem);
  row.peak_gpu_mem = std::max(row.peak_gpu_mem, sample->reading.peak_gpu_mem);
}

// The scheduler counts the starts of each submission anew.
Count uncounted_runs(const ListedJob& row) {
  Count total = 0;
  Count known = 0;
  Count missed = 0;
  const Attempt* before = nullptr;
  for (const Attempt& attempt : row.attempts) {
    if (before != nullptr && before->submission != attempt.submission) {
      total += std::exchange(missed, 0);
      known = 0;
    }
    missed = std::max(missed, attempt.run.start_number.value_or(0) - ++known);
    before = &attempt;
  }
  return total + missed;
}

std::string describe_attempt(const Attempt& attempt, std::size_t number, Instant now) {
  const Run& run = attempt.run;
  return fmt::format("attempt {} in queue {}: {}{}, {}, {}", number, attempt.queue,
                     counted(run.cores.value_or(0), "core"), run.mem ? ", " + readable_bytes(*run.mem) : "",
                     format_duration(attempt.elapsed_at(now)),
                     run.state == State::pending ? "requeued" : name_of(run.state));
}

// The accessors of a member of the job, of its grant and of its request.
template <auto member>
constexpr auto of_job = [](const ListedJob& row) -> Cell { return row.job.*member; };
template <auto member>
constexpr auto of_grant =
    [](const ListedJob& row) -> Cell { return row.job.grant ? Cell((*row.job.grant).*member) : Cell(); };
template <auto member>
constexpr auto of_request = [](const ListedJob& row) -> Cell { return row.job.requested.*member; };

Strings dated_changes(const ListedJob& row) {
  Strings changes;
  // A job's first version is as it was submitted or imported.
  if (row.job.version == 0) return changes;
  for (const JobChange& change : changes_of(row.ledger, row.job.id))
    changes.push_back(format_instant(change.time) + " " + change.what);
  return changes;
}

std::optional<Count> revision_number(const ListedJob& row) {
  const auto revision = row.job.revision ? find_revision(row.ledger, *row.job.revision) : std::nullopt;
  return revision ? std::optional<Count>{revision->number} : std::nullopt;
}

}  // namespace

Columns<ListedJob> job_list_columns() {
  using enum ColumnKind;
  return {
      {"id", count, "The ledger's id", of_job<&Job::id>},
      {"job_id", text, "The scheduler's id", of_job<&Job::job_id>},
      {"key", text, "From --key", of_job<&Job::key>, false},
      {"site", text, "The site's name", of_job<&Job::site>, false},
      {"source", text, "rq, imported, or others for somebody else's job",
       [](const ListedJob& row) -> Cell { return name_of(row.job.source); }, false},
      {"user", text, "The login name, or the label from --user", of_job<&Job::user>, false},
      {"account", text, "The account charged", of_job<&Job::account>, false},
      {"name", text, "The job's name", of_job<&Job::name>},
      {"class", text, "The job's class", of_job<&Job::job_class>, false},
      {"queue", text, "The queue of its latest attempt", of_job<&Job::queue>},
      {"pool", text, "The pool that it is a pilot of; (pack) for a pack", of_job<&Job::pool>, false},
      {"state", status, "Its state", [](const ListedJob& row) -> Cell { return name_of(row.job.state); }},
      {"reason", text, "Why it waits, or why it ended so",
       [](const ListedJob& row) -> Cell { return describe(row.job.reason); }, false},
      {"exit_code", count, "Its exit status, or 128 plus the signal", of_job<&Job::exit_code>, false},
      {"attempts", count, "How often it has started", of_job<&Job::attempts>, false},
      {"cores", count, "Granted cores per node", of_grant<&Grant::cores>},
      {"mem_bytes", bytes, "Granted memory per node", of_grant<&Grant::mem>},
      {"gpus", count, "Granted GPUs per node", of_grant<&Grant::gpus>, false},
      {"nodes", count, "Granted nodes", of_grant<&Grant::nodes>, false},
      {"time_s", duration, "Granted time limit", of_grant<&Grant::time>},
      {"requested_cores", count, "Before margin and shaping", of_request<&Size::cores>, false},
      {"requested_mem_bytes", bytes, "Before margin and shaping", of_request<&Size::mem>, false},
      {"requested_gpus", count, "Before margin and shaping", of_request<&Size::gpus>, false},
      {"requested_nodes", count, "Before margin and shaping", of_request<&Size::nodes>, false},
      {"requested_time_s", duration, "Before margin and shaping", of_request<&Size::time>, false},
      {"cores_origin", text, "flag, script, class or defaults",
       [](const ListedJob& row) -> Cell { return name_of(row.job.origins.cores); }, false},
      {"mem_origin", text, "flag, script, class, defaults, learned or retry",
       [](const ListedJob& row) -> Cell { return name_of(row.job.origins.mem); }, false},
      {"time_origin", text, "flag, script, class, defaults, learned or retry",
       [](const ListedJob& row) -> Cell { return name_of(row.job.origins.time); }, false},
      {"input_bytes", bytes, "The size of its input", of_job<&Job::input>, false},
      {"revision", count, "The revision of its class that sized it", revision_number, false},
      {"submitted", instant, "When it was asked for", of_job<&Job::submitted>, false},
      {"started", instant, "When its latest attempt started", of_job<&Job::started>},
      {"ended", instant, "When it ended", of_job<&Job::ended>, false},
      {"elapsed_s", duration, "Run time of all attempts", &ListedJob::elapsed},
      {"cpu_s", duration, "CPU time of all attempts", &ListedJob::cpu, false},
      {"peak_mem_bytes", bytes, "Peak memory of all its tasks together", &ListedJob::peak_mem},
      {"core_hours", real, "Cores held times hours, over all attempts", &ListedJob::core_hours},
      {"gpu_hours", real, "GPUs held times hours", &ListedJob::gpu_hours, false},
      {"charge", real, "By its queue's rates", &ListedJob::charge, false},
      {"changes", text, "Updates, retries and cancellations, oldest first", dated_changes, false},
      {"peak_gpu_mem_bytes", bytes, "The most GPU memory that one task had", &ListedJob::peak_gpu_mem, false},
      {"uncounted_runs", count, "Starts that the scheduler counted and rq did not see", uncounted_runs,
       false},
      {"output", text, "The file with its output",
       [](const ListedJob& row) -> Cell { return row.files().output; }, false},
      {"error", text, "The file with its errors, which may be the same",
       [](const ListedJob& row) -> Cell {
         return row.files().error.empty() ? row.files().output : row.files().error;
       },
       false},
      {"directory", text, "The folder in which it runs",
       [](const ListedJob& row) -> Cell { return row.files().directory; }, false},
      {"command", text, "Its script or command, with the arguments", &ListedJob::command, false},
      {"node", text, "Where its latest attempt ran", &ListedJob::node, false},
      {"why", text, "Why it waits or did not succeed, and what to do",
       [](const ListedJob& row) -> Cell { return row.why().sentence; }, false},
      {"priority", count, "Its place among deferred jobs; the highest goes first", of_job<&Job::priority>,
       false},
      {"expected_start", instant, "The scheduler's estimate for a pending job; no promise",
       &ListedJob::expected_start, false},
      {"recent_wait_s", duration, "The median wait of your last five like jobs in a pending job's queue",
       [](const ListedJob& row) -> Cell { return row.past_waits.median_like(row.job); }, false},
      {"pack", count, "The ledger's id of the pack that has it, or in which it ended",
       [](const ListedJob& row) -> Cell { return row.job.pack > 0 ? row.job.pack : std::nullopt; }, false},
      {"measured_node", text, "The node on which rq measured its latest attempt",
       [](const ListedJob& row) -> Cell {
         return row.attempts.empty() ? "" : row.attempts.back().run.measured_node;
       },
       false}};
}

const JobFiles& ListedJob::files() const {
  return known_files ? *known_files : known_files.emplace(latest_files(ledger, job, attempts));
}

const Why& ListedJob::why() const {
  return known_why ? *known_why : known_why.emplace(explainer.why(job, attempts));
}

std::string ListedJob::command() const {
  const auto spec = stored_spec(ledger, job);
  if (!spec) return "";
  if (spec->interpreter.empty()) return shell_join(spec->arguments);
  return shell_join(concat({spec->script_name.empty() ? job.name : spec->script_name}, spec->arguments));
}

Count list_jobs(Ledger& ledger, const Scope& scope, const std::function<void(const ListedJob&)>& visit) {
  Explainer explainer(ledger, scope.now);
  PastWaits past_waits(ledger);
  Count jobs = 0;
  visit_jobs(ledger, scope.selector, scope.range, [&](const Job& job, const std::vector<Attempt>& attempts) {
    ListedJob row{ledger, job, attempts, explainer, past_waits};
    for (const Attempt& attempt : attempts) add_usage(row, attempt, scope.now);
    if (job.state == State::running) add_latest_sample(row);
    for (const Attempt& loan : loans_of(ledger, job)) add_cost(row, loan, scope.now);
    visit(row);
    ++jobs;
  });
  return jobs;
}

Strings history_of(const ListedJob& row, Instant now) {
  const Job& job = row.job;
  std::vector<JobChange> steps{{job.submitted, "submitted"}};
  for (JobChange& change : changes_of(row.ledger, job.id)) steps.push_back(std::move(change));
  for (std::size_t at = 0; at < row.attempts.size(); ++at) {
    steps.push_back({row.attempts[at].run.started, describe_attempt(row.attempts[at], at + 1, now)});
  }
  std::ranges::stable_sort(steps, {}, &JobChange::time);
  Strings lines;
  if (const auto revision = job.revision ? find_revision(row.ledger, *job.revision) : std::nullopt) {
    lines.push_back(fmt::format("sized by revision {} of class {}, from {}", revision->number,
                                printable(job.job_class), format_instant(revision->created)));
  }
  if (const Count missed = uncounted_runs(row); missed > 0)
    lines.push_back(fmt::format("not counted: {} that rq did not see", counted(missed, "earlier run")));
  for (const JobChange& step : steps)
    lines.push_back(fmt::format("{}  {}", format_instant(step.time), printable(step.what)));
  return lines;
}

std::string story_of(const ListedJob& row, Instant now) {
  const std::string reason = describe(row.job.reason);
  return fmt::format("Job {}: {}{}\n  {}", row.job.id, name_of(row.job.state),
                     reason.empty() ? "" : " (" + printable(reason) + ")",
                     join(history_of(row, now), "\n  "));
}

}  // namespace rq
