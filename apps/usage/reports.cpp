#include "usage/reports.hpp"

#include "rq/ledger/jobs.hpp"
#include "rq/os/clock.hpp"

namespace rq::cli {

void add_range_flags(Flags& flags, RangeFlags& range) {
  flags.group("Range (by default the last 30 days)");
  flags.add("--since", "WHEN", "2026-03-01, 2026-03-01T08:00, 7d, yesterday or all", range.since);
  flags.add("--until", "WHEN", "The same; exclusive", range.until);
  flags.add("--period", "NAME", "today, yesterday, this-week, last-week, this-month, last-month or 2026-03",
            range.period);
}

ReportInput::ReportInput(Program& program, Writes writes)
    : options_(program.site_options(writes)),
      profile_(load_profile(options_)),
      ledger_(open_ledger(options_, profile_)) {}

const Site& ReportInput::open_site() {
  if (site_) return *site_;
  Site::Parts parts = rq::open_site(options_, Reach::queues, profile_).parts();
  parts.ledger = ledger_;
  return site_.emplace(std::move(parts));
}

AdviceSource ReportInput::advice() {
  return {ledger(), profile_, [this](const std::string& name) {
            const Site& site = open_site();
            return site.outage().empty() && site.name() == name ? &site.profile() : nullptr;
          }};
}

Scope ReportInput::scope_of(const Flags::Parsed& parsed, const RangeFlags& range) const {
  Scope scope = make_scope(parsed.words.empty() ? Selector{} : read_selector(parsed.words), range, os::now());
  if (!scope.selector.ids.empty()) selected_ids(ledger(), {.ids = scope.selector.ids});
  if (const std::string warning = staleness_warning(ledger(), scope.now); !warning.empty())
    options_.note(warning);
  return scope;
}

void ReportInput::note_gaps(const Scope& scope, PrunedJobs pruned) const {
  for (const std::string& gap : gaps_in(ledger(), scope, pruned)) options_.note(gap);
}

void print_heading(Program& program, const std::string& heading) {
  Console& console = program.console();
  if (has_heading(program.output())) console.print_line(console.styled(heading, Style::bold));
}

}  // namespace rq::cli
