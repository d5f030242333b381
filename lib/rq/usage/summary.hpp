// Core-hours, GPU-hours and charge, by any keys.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/table/columns.hpp"

namespace rq {

struct UsageTotal {
  /// The values of the --by keys.
  Strings keys;
  Count jobs = 0;
  double core_hours = 0;
  double gpu_hours = 0;
  /// Of the jobs whose CPU time is known.
  std::optional<double> cpu_hours;
  double charge = 0;
  /// Some run's cores are not known, as in a workflow manager's file, and so are not in the sums.
  bool lacks_cores = false;
};

/// A list of some of the `known` keys, in any letter case. Throws an InputError that starts with `complaint`.
Strings parse_keys(std::string_view text, const Strings& known, std::string_view complaint);
/// "queue,day". Throws InputError.
Strings parse_summary_keys(std::string_view text);

/// In the order of their keys. A job that spans a boundary is split across it, and counted on both sides.
/// Without keys there is exactly one total.
std::vector<UsageTotal> summarise(Ledger& ledger, const Scope& scope, const Strings& keys);

Columns<UsageTotal> summary_columns(const Strings& keys);

}  // namespace rq
