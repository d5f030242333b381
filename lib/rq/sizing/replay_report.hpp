// Back-tests of "--mem auto", on a trace or on the user's own history.
#pragma once

#include <map>
#include <string>
#include <utility>

#include "rq/ledger/scope.hpp"
#include "rq/profile/profile.hpp"
#include "rq/sizing/replay.hpp"
#include "rq/table/columns.hpp"
#include "rq/table/progress.hpp"

namespace rq {

struct ReplayReport {
  /// The file's name, or the range in words.
  std::string title;
  std::map<std::string, ReplayScore> classes;
  /// Rows of a trace that were left out for having failed, or having no peak.
  Count unmeasured = 0;
};

using ClassScore = std::pair<const std::string, ReplayScore>;

/// In the order given. `job_class`, unless it is empty, is that of every row. Throws InputError for a bad
/// row, since a score over part of a trace would pass for that of the whole.
ReplayReport replay_traces(const Strings& paths, const std::string& job_class, const SizingSettings& settings,
                           const ProgressStarter& start_stage);
ReplayReport replay_history(Ledger& ledger, const SizingSettings& settings, const Scope& scope,
                            const ProgressStarter& start_stage);

Columns<ClassScore> replay_columns(bool by_class);

}  // namespace rq
