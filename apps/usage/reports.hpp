// The forms of rq-usage.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "rq/friction/report.hpp"
#include "rq/ledger/scope.hpp"
#include "rq/sizing/class_advice.hpp"
#include "rq/usage/budgets.hpp"
#include "rq/usage/gaps.hpp"

namespace rq::cli {

/// --since, --until and --period.
void add_range_flags(Flags& flags, RangeFlags& range);

/// What the forms read: the profile as written and the ledger, and the site only for those that ask.
class ReportInput {
 public:
  explicit ReportInput(Program& program, Writes writes = Writes::cache);

  const Profile& profile() const { return profile_; }
  Ledger& ledger() const { return *ledger_; }
  /// The first call finds the scheduler, and asks for its queues if the profile has none.
  const Site& open_site();

  /// The result must not outlive this object.
  AdviceSource advice();

  /// The scope of a report whose words are a selector, with a warning if the ledger is old.
  Scope scope_of(const Flags::Parsed& parsed, const RangeFlags& range) const;
  /// Says on standard error what the figures leave out.
  void note_gaps(const Scope& scope, PrunedJobs pruned) const;

 private:
  SiteOptions options_;
  Profile profile_;
  std::shared_ptr<Ledger> ledger_;
  std::optional<Site> site_;
};

/// Aligned text with its header, above which a heading may stand.
inline bool has_heading(const OutputOptions& output) {
  return output.format == Format::text && output.header;
}
void print_heading(Program& program, const std::string& heading);

/// The results point into `input`, and must not outlive it.
std::vector<BudgetForecast> gather_budgets(ReportInput& input, Instant now, TimeRange range = {});
void print_budgets(Program& program, const std::vector<BudgetForecast>& budgets);

/// Asks the scheduler's accounting, unless the options name another source.
FrictionReport gather_friction(ReportInput& input, const Scope& scope, const FrictionOptions& options = {});

Exit run_summary(Program& program);
Exit run_jobs(Program& program);
Exit run_budgets(Program& program);
Exit run_backup(Program& program);
Exit run_prune(Program& program);
Exit run_import(Program& program);
Exit run_waste(Program& program);
Exit run_sizing(Program& program);
Exit run_friction(Program& program);

}  // namespace rq::cli
