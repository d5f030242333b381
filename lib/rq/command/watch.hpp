// rq-watch: one pass, and what it found.
#pragma once

#include "rq/dispatch/session.hpp"
#include "rq/io/table.hpp"

namespace rq {

struct WatchCommand {
  /// Only read the ledger.
  bool status_only = false;
  bool quiet = false;
  OutputOptions output;
};

Exit watch(Session& session, const WatchCommand& command);

std::vector<Column> watch_columns(Session& session);

}  // namespace rq
