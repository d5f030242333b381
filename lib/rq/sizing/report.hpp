// What each class should ask for: the answers that "auto" gives at submission.
#pragma once

#include <optional>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/site/site.hpp"
#include "rq/sizing/learner.hpp"
#include "rq/table/table.hpp"
#include "rq/usage/waste_store.hpp"

namespace rq {

/// Amounts are per node, and before the profile's margin.
struct ClassSizing {
  SiteClass job_class;
  Recommendation<Bytes> mem;
  Recommendation<Seconds> time;
  Recommendation<Count> cores;
  /// What its latest run was given.
  std::optional<Bytes> current_mem;
  std::optional<Seconds> current_time;
  std::optional<Count> current_cores;
  /// What its recent jobs would have held less, had they been sized from this history.
  std::optional<double> saved_gb_hours;
  std::optional<double> saved_core_hours;
};

/// The scope chooses the classes. Each is then sized from its latest runs, as a submission would be.
std::vector<ClassSizing> size_classes(const Site& site, const Scope& scope, std::optional<Bytes> input);

std::vector<Column> sizing_columns();
void print_sizing(const std::vector<ClassSizing>& classes, const Scope& scope, const OutputOptions& output,
                  Console& console);

/// Class tables for a profile. Of several sites, only the session's is printed.
void print_sizing_toml(std::vector<ClassSizing> classes, const Site& site);

}  // namespace rq
