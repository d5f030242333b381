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

/// Prints nothing else, so that cron stays quiet. If the page or the mail fails, the other still goes.
void deliver_digest(ReportInput& input, const Scope& scope, const DigestOptions& options, Console& console);

}  // namespace rq::cli
