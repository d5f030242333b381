#pragma once

#include <vector>

#include "rq/plan/planner.hpp"
#include "rq/table/table.hpp"

namespace rq {

std::vector<Column> placement_columns(bool batch);

struct PlacementRow {
  Count row = 1;
  std::string_view key;
  /// How many like jobs the record stands for.
  Count count = 1;
};

/// In the order of placement_columns(). Without a grant, its cells are unknown.
std::array<Cell, 12> placement_cells(const PlacementRow& row, Placed status, std::string_view queue,
                                     const Grant* grant, double charge, const Strings& reasons);

void add_placement(Table& table, const PlacementRow& row, const Placement& placement);

/// Each step from request to grant. Beside a format for scripts it goes to standard error.
void print_explanation(const Strings& steps, const std::vector<QueueVerdict>& verdicts,
                       const Placement& placement, Format format, Console& console);

std::vector<Column> queue_columns();
void list_queues(const Profile& profile, const OutputOptions& output, Console& console);

}  // namespace rq
