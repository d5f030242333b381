// What rq-submit prints of jobs that it updates, holds, releases or cancels.
#pragma once

#include <vector>

#include "rq/jobs/hold.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::cli {

Exit print_updates(const std::vector<UpdateOutcome>& outcomes, bool dry_run, const OutputOptions& output,
                   Console& console);
Exit print_holds(const std::vector<HoldOutcome>& outcomes, bool held, bool dry_run,
                 const OutputOptions& output, Console& console);
void print_cancellations(const std::vector<Job>& jobs, bool dry_run, const OutputOptions& output,
                         Console& console);

/// Says that the selector matches no unfinished job.
void note_none_unfinished(const Site& site, const Selector& selector, Console& console);

}  // namespace rq::cli
