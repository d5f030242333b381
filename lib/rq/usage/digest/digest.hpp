// Everything that the page and the mail say, gathered once so that the two agree.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/friction/report.hpp"
#include "rq/table/svg.hpp"
#include "rq/usage/budgets.hpp"
#include "rq/usage/summary.hpp"
#include "rq/usage/waste/report.hpp"

namespace rq {

struct QueueUsage {
  std::string queue;
  Count jobs = 0;
  double core_hours = 0;
  double previous_core_hours = 0;
};

enum class Section { usage, users, accounts, budgets, waste, friction };

/// "friction,waste". Throws InputError.
std::set<Section> parse_sections(std::string_view text);

/// Its budgets refer to the site's profile.
struct Digest {
  Scope scope;
  std::set<Section> omitted;
  /// The sites of its jobs and the selector, in words; may be empty.
  std::string subject;
  UsageTotal total;
  /// Busiest first.
  std::vector<UsageTotal> users;
  std::vector<UsageTotal> accounts;
  /// Some jobs are other people's, which no budget counts.
  bool has_others = false;
  Strings gaps;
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

  bool shows(Section section) const { return !omitted.contains(section); }
};

Digest gather_digest(AdviceSource& source, const Scope& scope, std::set<Section> omitted,
                     std::vector<BudgetForecast> budgets, FrictionReport friction);

/// The self-contained HTML page.
std::string digest_page(const Digest& digest);
/// The same in plain text.
std::string digest_text(const Digest& digest);
/// One line: "rq: 1,234 core-hours, the last 30 days".
std::string digest_headline(const Digest& digest);

}  // namespace rq
