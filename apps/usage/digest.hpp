// rq-usage --html and --mail.
#pragma once

#include <set>
#include <string>

#include "rq/ledger/scope.hpp"
#include "rq/usage/digest/digest.hpp"
#include "usage/reports.hpp"

namespace rq::cli {

struct DigestOptions {
  /// Where the page goes, if anywhere; "-" is standard output.
  std::string file;
  bool mail = false;
  std::set<Section> omitted;
};

/// Prints nothing else, so that cron stays quiet. If one of the two fails, the other is still done.
void deliver_digest(ReportInput& input, const Scope& scope, const DigestOptions& options, Console& console);

}  // namespace rq::cli
