#include "rq/jobs/endings.hpp"

#include <fmt/format.h>

#include "rq/jobs/logs/files.hpp"
#include "rq/jobs/logs/reading.hpp"
#include "rq/jobs/spec.hpp"
#include "rq/ledger/events.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq {

std::string job_title(const Job& job) {
  return printable(
      fmt::format("job {} ({}{}{})", job.id, job.name, job.key.empty() ? "" : ", key ", job.key));
}

std::string describe_end(Ledger& ledger, const Job& job) {
  std::string message = fmt::format("{} ended: {}", job_title(job), name_of(job.state));
  if (job.state == State::failed && job.exit_code) message += fmt::format(", exit status {}", *job.exit_code);
  if (job.reason != Reason{}) message += fmt::format(" ({})", describe(job.reason));
  const Strings logs =
      job.attempts > 0 ? log_paths(latest_files(ledger, job, attempts_of(ledger, job.id))) : Strings{};
  if (!logs.empty())
    message +=
        printable(fmt::format("; its {} {}", logs.size() == 1 ? "log is" : "logs are", join(logs, " and ")));
  return message;
}

void report_end(Ledger& ledger, const Job& job, Instant now) {
  // A pool answers for its own pilots, which are meant to run out of time.
  if (!is_final(job.state) || job.state == State::completed || job.cancel_requested || !job.pool.empty())
    return;
  // Its user was there, and a shell ends with the status of whatever was typed last.
  if (stored_spec(ledger, job).value_or(JobSpec{}).interactive) return;
  add_event(ledger, job.site,
            {.time = now,
             .kind = job.state == State::lost ? "job_lost" : "job_failed",
             .subject = std::to_string(job.id),
             .message = describe_end(ledger, job)});
}

}  // namespace rq
