#include "rq/usage/job_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/ledger/history.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {
namespace {

constexpr std::size_t most_jobs_in_detail = 20;

struct JobUsage {
  std::optional<Seconds> elapsed;
  std::optional<Milliseconds> cpu;
  std::optional<Bytes> peak_mem;
  std::optional<double> core_hours = 0;
  double gpu_hours = 0;
  double charge = 0;

  JobUsage(const std::vector<Attempt>& attempts, Instant now) {
    for (const Attempt& attempt : attempts) {
      const Run& run = attempt.run;
      const Seconds time = attempt.elapsed_at(now);
      elapsed = elapsed.value_or(0s) + time;
      if (run.cpu) cpu = cpu.value_or(0ms) + *run.cpu;
      peak_mem = std::max(peak_mem, run.peak_mem);
      core_hours =
          core_hours && run.cores ? std::optional{*core_hours + to_hours(time * *run.cores)} : std::nullopt;
      gpu_hours += to_hours(time * run.gpus.value_or(0));
      charge += to_hours(time) * attempt.hourly_charge;
    }
  }
};

std::string describe_attempt(const Attempt& attempt, std::size_t number, Instant now) {
  const Run& run = attempt.run;
  return fmt::format("attempt {} in queue {}: {}{}, {}, {}", number, attempt.queue,
                     counted(run.cores.value_or(0), "core"), run.mem ? ", " + format_bytes(*run.mem) : "",
                     format_duration(attempt.elapsed_at(now)),
                     run.state == State::pending ? "requeued" : name_of(run.state));
}

Strings story_of(Ledger& ledger, const Job& job, const std::vector<Attempt>& attempts, Instant now) {
  std::vector<JobChange> steps{{job.submitted, "submitted"}};
  for (JobChange& change : changes_of(ledger, job.id)) steps.push_back(std::move(change));
  for (std::size_t at = 0; at < attempts.size(); ++at) {
    steps.push_back({attempts[at].run.started, describe_attempt(attempts[at], at + 1, now)});
  }
  std::ranges::stable_sort(steps, {}, &JobChange::time);
  Strings lines{fmt::format("\nJob {}: {}{}", job.id, name_of(job.state),
                            job.reason.empty() ? "" : " (" + printable(job.reason) + ")")};
  if (const auto revision = job.revision ? find_revision(ledger, *job.revision) : std::nullopt) {
    lines.push_back(fmt::format("  sized by revision {} of class {}, from {}", revision->number,
                                printable(job.job_class), format_instant(revision->created)));
  }
  for (const JobChange& step : steps)
    lines.push_back(fmt::format("  {}  {}", format_instant(step.time), printable(step.what)));
  return lines;
}

}  // namespace

std::vector<Column> job_list_columns() {
  using enum ColumnKind;
  return {{"id", count, "The ledger's id"},
          {"job_id", text, "The scheduler's id"},
          {"key", text, "From --key", false},
          {"site", text, "The site's name", false},
          {"source", text, "rq, imported, or others for somebody else's job", false},
          {"user", text, "The login name, or the label from --user", false},
          {"account", text, "The account charged", false},
          {"name", text, "The job's name"},
          {"class", text, "The job's class", false},
          {"queue", text, "The queue of its latest attempt"},
          {"pool", text, "The pool that it is a pilot of", false},
          {"state", status, "Its state"},
          {"reason", text, "Why it waits, or why it ended so", false},
          {"exit_code", count, "Its exit status, or 128 plus the signal", false},
          {"attempts", count, "How often it has started", false},
          {"cores", count, "Granted cores per node"},
          {"mem_bytes", bytes, "Granted memory per node"},
          {"gpus", count, "Granted GPUs per node", false},
          {"nodes", count, "Granted nodes", false},
          {"time_s", duration, "Granted time limit"},
          {"requested_cores", count, "Before margin and shaping", false},
          {"requested_mem_bytes", bytes, "Before margin and shaping", false},
          {"requested_gpus", count, "Before margin and shaping", false},
          {"requested_nodes", count, "Before margin and shaping", false},
          {"requested_time_s", duration, "Before margin and shaping", false},
          {"cores_origin", text, "flag, script, class or defaults", false},
          {"mem_origin", text, "flag, script, class, defaults, learned or retry", false},
          {"time_origin", text, "flag, script, class, defaults, learned or retry", false},
          {"input_bytes", bytes, "The size of its input", false},
          {"revision", count, "The revision of its class that sized it", false},
          {"submitted", instant, "When it was asked for", false},
          {"started", instant, "When its latest attempt started"},
          {"ended", instant, "When it ended", false},
          {"elapsed_s", duration, "Run time of all attempts"},
          {"cpu_s", duration, "CPU time of all attempts", false},
          {"peak_mem_bytes", bytes, "Peak memory of all its tasks together"},
          {"core_hours", real, "Cores held times hours, over all attempts"},
          {"gpu_hours", real, "GPUs held times hours", false},
          {"charge", real, "By its queue's rates", false},
          {"changes", text, "Updates, retries and cancellations, oldest first", false}};
}

void print_jobs(Ledger& ledger, const Scope& scope, const OutputOptions& output, Console& console) {
  Table table(job_list_columns(), output, console);
  const bool for_people = output.format == Format::text && output.header && output.columns.empty();
  const std::size_t named = scope.selector.ids.size();
  if (for_people && named == 0) console.print_line(console.styled("Jobs, " + scope.title, Style::bold));
  Strings stories;
  visit_jobs(ledger, scope.selector, scope.range, [&](const Job& job, const std::vector<Attempt>& attempts) {
    const JobUsage usage(attempts, scope.now);
    const Requested& asked = job.requested;
    const auto granted = [&](auto member) { return job.grant ? Cell(*job.grant.*member) : Cell(); };
    Strings changes;
    // A job's first version is as it was submitted or imported.
    for (const JobChange& change :
         job.version > 0 && !for_people ? changes_of(ledger, job.id) : std::vector<JobChange>{}) {
      changes.push_back(format_instant(change.time) + " " + change.what);
    }
    const auto revision = job.revision && !for_people ? find_revision(ledger, *job.revision) : std::nullopt;
    table.add({job.id,
               job.job_id,
               job.key,
               job.site,
               name_of(job.source),
               job.user,
               job.account,
               job.name,
               job.job_class,
               job.queue,
               job.pool,
               name_of(job.state),
               job.reason,
               job.exit_code,
               job.attempts,
               granted(&Grant::cores),
               granted(&Grant::mem),
               granted(&Grant::gpus),
               granted(&Grant::nodes),
               granted(&Grant::time),
               asked.cores,
               asked.mem,
               asked.gpus,
               asked.nodes,
               asked.time,
               asked.cores_origin,
               asked.mem_origin,
               asked.time_origin,
               job.input,
               revision ? Cell(revision->number) : Cell(),
               job.submitted,
               job.started,
               job.ended,
               usage.elapsed,
               usage.cpu,
               usage.peak_mem,
               usage.core_hours,
               usage.gpu_hours,
               usage.charge,
               changes});
    if (for_people && named > 0 && named <= most_jobs_in_detail)
      stories.push_back(join(story_of(ledger, job, attempts, scope.now), "\n"));
  });
  table.finish();
  for (const std::string& story : stories) console.print_line(story);
}

}  // namespace rq
