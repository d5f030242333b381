// rq-watch: one pass, and what it found.
#pragma once

#include <optional>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct WatchCommand {
  /// Only read the ledger.
  bool status_only = false;
  bool quiet = false;
  OutputOptions output;
};

Exit watch(const Site& site, const WatchCommand& command);

/// rq-watch --wait: wait_for_jobs(), and then the alerts that are due.
Exit watch_jobs(const Site& site, const std::vector<JobId>& ids, std::optional<Seconds> timeout);

std::vector<Column> watch_columns(const Site& site);

}  // namespace rq
