// Everything that the page and the mail say, gathered once so that the two agree.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rq/friction/report.hpp"
#include "rq/table/svg.hpp"
#include "rq/usage/budgets.hpp"
#include "rq/usage/summary.hpp"
#include "rq/usage/waste_report.hpp"

namespace rq {

struct QueueUsage {
  std::string queue;
  Count jobs = 0;
  double core_hours = 0;
  double previous_core_hours = 0;
};

/// Its budgets refer to the site's profile.
struct Digest {
  Scope scope;
  /// The sites of its jobs and the selector, in words; may be empty.
  std::string subject;
  UsageTotal total;
  /// A range that is open at its start has no previous period.
  std::optional<TimeRange> previous_range;
  double previous_core_hours = 0;
  /// Busiest first.
  std::vector<QueueUsage> queues;

  /// "day", or a longer unit for a long range.
  std::string step;
  /// The busiest queues, and then one for all the rest.
  Strings series;
  /// Core-hours for each step, against those of the same step of the previous period.
  std::vector<svg::StackedBar> timeline;

  std::vector<BudgetForecast> budgets;
  Waste waste;
  /// By class.
  std::vector<WasteGroup> worst;
  FrictionReport friction;
};

Digest gather_digest(Ledger& ledger, const Profile& profile, const Scope& scope,
                     std::vector<BudgetForecast> budgets, FrictionReport friction);

/// The self-contained HTML page.
std::string digest_page(const Digest& digest);
/// The same in plain text.
std::string digest_text(const Digest& digest);
/// One line: "rq: 1,234 core-hours, the last 30 days".
std::string digest_headline(const Digest& digest);

}  // namespace rq
