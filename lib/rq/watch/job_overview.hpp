// Jobs for a person to look at: a short list with the troubled ones first, and all about one.
#pragma once

#include <vector>

#include "rq/site/site.hpp"
#include "rq/table/sections.hpp"
#include "rq/usage/job_list.hpp"

namespace rq {

struct JobLine {
  JobId id = 0;
  std::string job_id;
  /// Its key, or else its name.
  std::string label;
  State state = State::pending;
  std::optional<Seconds> elapsed;
  Why why;
};

/// At most `most` of the selected jobs, the troubled ones first.
std::vector<JobLine> job_lines(Ledger& ledger, const Scope& scope, Count most);

/// The same for the site's jobs that are unfinished or have failed lately. Its cost grows little with their
/// number.
std::vector<JobLine> notable_jobs(const Site& site, Count most);

/// `width` is what a row may take, for which long texts are cut.
Columns<JobLine> job_line_columns(const std::vector<JobLine>& lines, std::size_t width);

/// Printable lines with all that is known of the job, and the last lines of its output.
Strings job_details(Ledger& ledger, JobId id, Instant now, std::size_t width, bool unicode, Count log_lines);

}  // namespace rq
