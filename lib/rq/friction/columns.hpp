#pragma once

#include <array>
#include <cstddef>

#include "rq/friction/report.hpp"
#include "rq/table/columns.hpp"

namespace rq {

/// The report's overall figures, or those of one of its node groups.
struct FrictionRow {
  const FrictionReport& report;
  const NodeGroupFriction& group;

  bool is_overall() const { return &group == &report.overall; }
};

Columns<FrictionRow> friction_columns();

struct HourOfWeek {
  /// From Monday 00:00.
  std::size_t hour = 0;
  Contention seen;
};

Columns<HourOfWeek> friction_week_columns();

}  // namespace rq
