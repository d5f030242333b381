// rq-watch: one pass and what it found, or the passes of one --wait.
#pragma once

#include <optional>

#include "common/program.hpp"

namespace rq::cli {

struct WatchCommand {
  /// Only read the ledger.
  bool status_only = false;
  bool dry_run = false;
  bool quiet = false;

  bool writes() const { return !status_only && !dry_run; }
};

Exit watch(Program& program, const WatchCommand& command);

/// rq-watch --wait: waits for the jobs that the words select, and then sends the alerts that are due.
Exit watch_jobs(Program& program, const Strings& words, std::optional<Seconds> timeout);

/// The site, after a pass if the selected jobs may have changed. A silent scheduler only earns a note.
Site site_after_pass(Program& program, const Selector& selector, bool status_only);

}  // namespace rq::cli
