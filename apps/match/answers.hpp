// What rq-match prints about a request.
#pragma once

#include "common/program.hpp"
#include "rq/jobs/match.hpp"

namespace rq::cli {

Exit print_match(Program& program, const Site& site, MatchRequest request, bool explain);

}  // namespace rq::cli
