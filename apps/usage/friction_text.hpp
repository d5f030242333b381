#pragma once

#include "rq/friction/report.hpp"
#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::cli {

/// The overall record, and then each node group's.
void print_friction_table(const FrictionReport& report, const OutputOptions& output, Console& console);

/// For people: the verdict, that table, the heat map and the suggested limits.
void print_friction_page(const FrictionReport& report, Console& console);

}  // namespace rq::cli
