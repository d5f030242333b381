// What each class should ask for: the answers that "auto" gives at submission.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/ledger/scope.hpp"
#include "rq/profile/profile.hpp"
#include "rq/sizing/class_advice.hpp"
#include "rq/table/columns.hpp"

namespace rq {

struct ClassSizing : ClassAdvice {
  SiteClass job_class;
  /// What its latest run was given.
  std::optional<Bytes> current_mem;
  std::optional<Seconds> current_time;
  std::optional<Count> current_cores;
  /// What its recent jobs would have held less, had they been sized from this history.
  std::optional<double> saved_gb_hours;
  std::optional<double> saved_core_hours;
  /// As in the report of waste.
  std::string fix;
};

/// The scope chooses the classes. Each is then sized from its latest runs, as a submission would be.
std::vector<ClassSizing> size_classes(AdviceSource& source, const Scope& scope, std::optional<Bytes> input);

Columns<ClassSizing> sizing_columns();

/// Whether the classes are of more than one site.
bool spans_sites(const std::vector<ClassSizing>& classes);

/// A `[class.NAME]` table to paste into `profile`.
std::string class_table(const ClassSizing& sizing, const Profile& profile);

}  // namespace rq
