// The forms of rq-usage.
#pragma once

#include "common/program.hpp"
#include "rq/ledger/scope.hpp"

namespace rq::cli {

/// --since, --until and --period.
void add_range_flags(Flags& flags, RangeFlags& range);

/// The scope of a report whose words are a selector, with a warning if the ledger is old.
Scope scope_of(const Site& site, const Flags::Parsed& parsed, const RangeFlags& range,
               bool has_default_range = true);

Exit run_summary(Program& program);
Exit run_jobs(Program& program);
Exit run_budgets(Program& program);
Exit run_backup(Program& program);
Exit run_import(Program& program);
Exit run_waste(Program& program);
Exit run_sizing(Program& program);
Exit run_friction(Program& program);

}  // namespace rq::cli
