// rq-match: plans as rq-submit would, and sends nothing.
#pragma once

#include <string>

#include "rq/jobs/options.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"

namespace rq {

struct MatchCommand {
  JobOptions options;
  std::string script;
  Strings directives;
  std::string batch;
  bool explain = false;
  OutputOptions output;
};

Exit match(const Site& site, MatchCommand command);

}  // namespace rq
