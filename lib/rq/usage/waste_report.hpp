// What was held and not used, by job or by group, worst first.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/site/site.hpp"
#include "rq/table/table.hpp"
#include "rq/usage/waste.hpp"

namespace rq {

enum class WasteOrder { wasted, idle, mem, failed };

struct WasteOptions {
  /// Without keys, each job has a row.
  Strings keys;
  WasteOrder order = WasteOrder::wasted;
  /// How many rows; 0 is all. By default aligned text shows a screenful, and the other formats all.
  std::optional<Count> top;
};

struct WasteGroup {
  Strings keys;
  Count jobs = 0;
  Waste waste;
  /// For a group of several classes, that of the worst one.
  std::string fix;
};

/// These throw InputError. "job" gives no key.
Strings parse_waste_keys(std::string_view text);
WasteOrder parse_waste_order(std::string_view text);

/// Worst first, over the attempts that ended in the range.
std::vector<WasteGroup> waste_by(const Site& site, const Scope& scope, const Strings& keys, WasteOrder order);

/// "12.00 of 16.00 core-hours wasted; ...", with what was not measured left out.
std::string describe_waste(const Waste& waste);

std::vector<Column> waste_columns(const Strings& keys);
void print_waste(const Site& site, const Scope& scope, const WasteOptions& options,
                 const OutputOptions& output);

}  // namespace rq
