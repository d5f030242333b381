// Reads a scheduler's history or a file into the ledger.
#pragma once

#include <functional>
#include <string>

#include "rq/import/importer.hpp"
#include "rq/site/site.hpp"
#include "rq/table/columns.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct ImportOptions {
  TimeRange range;
  std::string account;
  bool all_users = false;
  /// For files: the site that their jobs ran at, and the user's name there.
  std::string site;
  std::string user;
  /// For a workflow manager's files: the class of every task.
  std::string job_class;
};

/// What came of one file, or of the scheduler.
struct ImportedSource : ImportTally {
  std::string source;
  std::string site;
  Count bad_rows = 0;
};

Columns<ImportedSource> import_columns();

struct ImportListener {
  /// Also hears of a source that failed after giving some jobs, since those are kept.
  std::function<void(const ImportedSource&)> imported;
  NoteSink note;
  ProgressStarter start_stage;
};

/// A bad row is noted, and the rest is still imported. True if every row was good.
bool import_from_scheduler(const Site& site, const ImportOptions& options, const ImportListener& listener);

/// The same for a file. `this_site` is called only for one that does not name its own site. Throws
/// InputError.
bool import_file(const std::string& path, Ledger& ledger, const std::function<const Site&()>& this_site,
                 const ImportOptions& options, const ImportListener& listener);

}  // namespace rq
