// Whether I am in anyone's way, in figures and in words.
#pragma once

#include <string>

#include "rq/friction/sources.hpp"
#include "rq/ledger/scope.hpp"

namespace rq {

/// Its text is plain, and may quote a file or a scheduler: escape it for wherever it goes.
struct FrictionReport : FrictionFindings {
  /// "the last 30 days".
  std::string title;
  /// The source and what it covers: "samples of the queue at alps, covering 42% of that time".
  std::string basis;
  /// A sentence or two. Without figures it says why there are none.
  std::string verdict;
  /// `[[limit]]` tables with their comments, each ready to paste into a profile.
  Strings suggested_limits;

  /// If not, every figure is unknown. The heat map is `overall.friction.week`, by mean_others_waiting().
  bool has_figures() const { return overall.friction.total.observed_hours > 0; }
};

/// Puts findings into words.
FrictionReport friction_report(FrictionFindings findings, const Scope& scope);

}  // namespace rq
