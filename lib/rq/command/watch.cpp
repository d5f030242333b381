#include "rq/command/watch.hpp"

#include <fmt/format.h>

#include "rq/dispatch/pass.hpp"
#include "rq/os/clock.hpp"
#include "rq/report/pool_status.hpp"
#include "rq/report/status.hpp"

namespace rq {
namespace {

std::vector<Section> status_sections(Session& session, const PassReport& report,
                                     const std::vector<Event>& events, Instant now) {
  std::vector<Section> sections{queue_section(session, now), limit_section(session, now)};
  for (Section& section : pool_sections(session, report.pools, now)) sections.push_back(std::move(section));
  sections.push_back(event_section(events));
  return sections;
}

}  // namespace

Exit watch(Session& session, const WatchCommand& command) {
  Console& console = session.console();
  const PassReport report = command.status_only ? PassReport{} : run_pass(session, PassScope::everything);
  for (const std::string& warning : report.warnings) console.note(warning);
  if (!report.unreachable.empty()) console.note(report.unreachable);
  const Instant now = os::now();
  const auto events = session.ledger().is_writable() ? take_unshown_events(session.ledger(), session.site())
                                                     : std::vector<Event>{};
  if (command.quiet) {
    if (!events.empty()) print_sections({event_section(events)}, command.output, console);
  } else {
    const bool for_people = command.output.format == Format::text && command.output.header;
    if (for_people) console.print_line(console.styled(status_heading(session, now), Style::bold));
    print_sections(status_sections(session, report, events, now), command.output, console);
    if (report.released > 0) {
      console.note(fmt::format("{} {}", session.is_dry_run() ? "would send" : "sent",
                               counted(report.released, "deferred job")));
    }
    for (const std::string& remark : status_remarks(session, now)) console.note(remark);
  }
  return report.unreachable.empty() ? Exit::done : Exit::unreachable;
}

std::vector<Column> watch_columns(Session& session) {
  return all_columns(status_sections(session, {}, {}, os::now()));
}

}  // namespace rq
