// rq-usage import.
#pragma once

#include <string>
#include <vector>

#include "rq/base/error.hpp"
#include "rq/ledger/scope.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct ImportOptions {
  /// With none, the scheduler is asked.
  Strings files;
  RangeFlags range;
  std::string account;
  bool all_users = false;
  /// For files: the site that their jobs ran at, and the user's name there.
  std::string site_name;
  std::string user;
};

std::vector<Column> import_columns();

/// Prints one record for each source. A bad row or file is reported, and the rest is still imported.
Exit import_jobs(const Site& site, const ImportOptions& options, const OutputOptions& output);

}  // namespace rq
