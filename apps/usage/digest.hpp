// rq-usage --html and --mail.
#pragma once

#include <string>

#include "rq/ledger/scope.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct DigestOptions {
  /// Where the page goes, if anywhere; "-" is standard output.
  std::string file;
  bool mail = false;
};

/// Prints nothing else, so that cron stays quiet. If one of the two fails, the other is still done.
void deliver_digest(const Site& site, const Scope& scope, const DigestOptions& options);

}  // namespace rq
