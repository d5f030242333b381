// rq-watch SELECTOR and rq-watch --log.
#pragma once

#include "common/program.hpp"

namespace rq::cli {

Exit show_jobs(Program& program, const Strings& words, bool status_only, Count log_lines);

Exit show_logs(Program& program, const Strings& words, bool status_only, Count lines, bool follows);

}  // namespace rq::cli
