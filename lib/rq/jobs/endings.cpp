#include "rq/jobs/endings.hpp"

#include <fmt/format.h>

#include "rq/ledger/events.hpp"

namespace rq {

std::string describe_end(const Job& job) {
  std::string message = fmt::format("job {} ({}) ended: {}", job.id, printable(job.name), name_of(job.state));
  if (job.state == State::failed && job.exit_code) message += fmt::format(", exit status {}", *job.exit_code);
  if (job.reason != Reason{}) message += fmt::format(" ({})", describe(job.reason));
  return message;
}

void report_end(Ledger& ledger, const Job& job, Instant now) {
  // A pool answers for its own pilots, which are meant to run out of time.
  if (!is_final(job.state) || job.state == State::completed || job.cancel_requested || !job.pool.empty())
    return;
  add_event(ledger, job.site,
            {.time = now,
             .kind = job.state == State::lost ? "job_lost" : "job_failed",
             .subject = std::to_string(job.id),
             .message = describe_end(job)});
}

}  // namespace rq
