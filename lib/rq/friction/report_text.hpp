#pragma once

#include <vector>

#include "rq/friction/report.hpp"
#include "rq/table/table.hpp"

namespace rq {

std::vector<Column> friction_columns();
/// The overall record and then each pool's. Aligned text adds the verdict, the heat map and the suggestions.
void print_friction(const FrictionReport& report, const OutputOptions& output, Console& console);

std::vector<Column> friction_week_columns();
/// A record for each hour of the week.
void print_friction_week(const WeekProfile& week, const OutputOptions& output, Console& console);

}  // namespace rq
