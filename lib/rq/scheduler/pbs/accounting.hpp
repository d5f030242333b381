// The server's accounting log, which PBS and Torque lay out alike.
#pragma once

#include <string_view>

#include "rq/input/text_reader.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::pbs {

bool is_accounting_log(std::string_view start);

/// Gives each job that ends in the log, with every run that the log holds.
void read_accounting_log(TextReader& log, const HistorySink& sink);

}  // namespace rq::pbs
