#include "common/waiting.hpp"

#include <fmt/format.h>

#include "rq/jobs/endings.hpp"
#include "rq/watch/wait.hpp"

namespace rq::cli {

Exit await_jobs(Program& program, Site& site, const std::vector<JobId>& ids, WaitOptions options) {
  options.reopen = [&] { return program.open_site(Writes::ledger, Reach::queues); };
  const WaitResult result = wait_for_jobs(site, ids, options);
  for (const Job& job : result.first_failures) program.console().note(describe_end(site.ledger(), job));
  if (const Count more = result.failures - std::ssize(result.first_failures); more > 0)
    program.console().note(fmt::format("and {} more did not succeed; see rq-usage jobs", more));
  return result.failures > 0 ? Exit::job_failed : Exit::done;
}

}  // namespace rq::cli
