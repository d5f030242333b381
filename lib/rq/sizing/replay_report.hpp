// Back-tests of "--mem auto", on a trace or on the user's own history.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/site/site.hpp"
#include "rq/sizing/replay.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct ReplayReport {
  /// The file's name, or the range in words.
  std::string title;
  std::map<std::string, ReplayScore> classes;
};

/// Reads CSV, TSV or JSON Lines, and takes only `failure_cost` from the session. Throws InputError for a bad
/// row, since a score over part of a trace would pass for that of the whole.
ReplayReport replay_trace(const Site& site, const std::string& path);
ReplayReport replay_history(const Site& site, const Scope& scope);

std::vector<Column> replay_columns(bool by_class);
void print_replay(const ReplayReport& report, bool by_class, const OutputOptions& output, Console& console);

}  // namespace rq
