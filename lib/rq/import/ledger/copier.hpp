// Brings the jobs of another rq ledger into this one, as history that nothing here sends or follows.
#pragma once

#include <set>
#include <string>

#include "rq/import/importer.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct CopyOptions {
  /// If not empty, the name under which to keep the other ledger's one site.
  std::string site;
  std::string own_user;
  /// If not empty, only this account's jobs.
  std::string account;
  TimeRange range;
};

struct LedgerCopy {
  ImportTally tally;
  std::set<std::string> sites;
  Count unfinished = 0;
};

/// Whether it is an SQLite file. Throws InputError if it is the ledger's own.
bool is_database(const Path& file, const Ledger& ledger);

/// The file is only read, whatever its format. Throws InputError if it is damaged, newer or no ledger.
LedgerCopy copy_ledger(const Path& file, Ledger& ledger, const CopyOptions& options,
                       const ProgressCallback& progress);

}  // namespace rq
