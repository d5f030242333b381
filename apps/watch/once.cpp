#include "watch/once.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/alerts/conditions.hpp"
#include "rq/alerts/delivery.hpp"
#include "rq/alerts/wording.hpp"
#include "rq/os/clock.hpp"
#include "rq/pools/report.hpp"
#include "rq/watch/status.hpp"
#include "rq/watch/wait.hpp"

namespace rq {
namespace {

constexpr Seconds status_looks_back = 7 * one_day;
constexpr Count most_events_in_status = 20;

std::vector<Section> status_sections(Session& session, const std::vector<QueueStatus>& queues,
                                     const PassReport& report, const std::vector<Event>& events,
                                     Instant now) {
  std::vector<Section> sections{queue_section(session, queues, now), limit_section(session, now)};
  for (Section& section : pool_sections(session, report.pools, now)) sections.push_back(std::move(section));
  sections.push_back(process_section(session, now));
  sections.push_back(event_section(events));
  return sections;
}

// For showing only: without a name in the profile, the session would ask the scheduler for one.
void name_site_from_ledger(Session& session) {
  if (!session.settings().site.name.empty()) return;
  const std::string site = site_at_hand(session);
  Profile named = session.settings();
  named.site.name = site == any_site ? session.backend().name : site;
  session.use_profile(std::move(named));
}

// Likewise for its queues. Limits count by the names in the ledger, so any queue will do.
void do_without_queues(Session& session) {
  if (!session.settings().queues.empty()) return;
  Profile filled = session.settings();
  filled.queues.emplace_back();
  session.use_profile(std::move(filled));
}

void note_each(Console& console, const Strings& notes) {
  for (const std::string& note : notes) console.note(note);
}

void note_events_left_out(Console& console, const std::vector<Event>& events, const OutputOptions& output) {
  const Count left_out = std::ranges::count_if(events, is_about_a_job) - most_job_events_in_text;
  if (output.format == Format::text && left_out > 0)
    console.note(counted(left_out, "more job") + " did not succeed; see rq-usage jobs");
}

// A lasting fault is said by the first run that meets it, so that cron mails it once.
void show_news(Session& session, const PassReport& report, const Strings& undelivered,
               const WatchCommand& command) {
  Console& console = session.console();
  Ledger& ledger = session.ledger();
  const Instant now = os::now();
  const auto say = [&](const char* topic, const Strings& faults) {
    note_each(console, ledger.is_writable() ? unsaid_faults(session, topic, faults, now) : faults);
  };
  if (const std::string fault = scheduler_fault(session, report); !fault.empty()) {
    if (!ledger.is_writable() || !unsaid_faults(session, "scheduler", {"silent"}, now).empty())
      console.note(fault);
  }
  say("pass", report.warnings);
  say("delivery", undelivered);
  const std::string site = site_at_hand(session);
  const auto events =
      ledger.is_writable() ? take_unshown_events(ledger, site) : events_due(ledger, site, Outlet::output);
  if (events.empty()) return;
  print_sections({event_section(events)}, command.output, console);
  note_events_left_out(console, events, command.output);
}

void show_status(Session& session, const PassReport& report, const Strings& undelivered,
                 const WatchCommand& command) {
  Console& console = session.console();
  note_each(console, report.warnings);
  note_each(console, undelivered);
  if (!report.unreachable.empty()) console.note(report.unreachable);
  const bool offline = command.status_only || !report.unreachable.empty();
  if (offline) name_site_from_ledger(session);
  Ledger& ledger = session.ledger();
  const Instant now = os::now();
  const auto queues = queue_statuses(session, now);
  if (offline) do_without_queues(session);
  const auto events = command.status_only ? recent_events(ledger, session.site(), now - status_looks_back,
                                                          most_events_in_status)
                                          : events_due(ledger, session.site(), Outlet::output);
  const auto sections = status_sections(session, queues, report, events, now);
  print_sections(sections, command.output, console, status_heading(session, queues, now));
  console.flush();
  if (ledger.is_writable() && !events.empty())
    settle_events(ledger, session.site(), Outlet::output, events.back().id);
  note_events_left_out(console, events, command.output);
  if (report.released > 0) {
    console.note(fmt::format("{} {}", session.is_dry_run() ? "would send" : "sent",
                             counted(report.released, "deferred job")));
  }
  if (const std::string outage = outage_remark(session); !outage.empty() && report.unreachable.empty())
    console.note(outage);
  note_each(console, status_remarks(session, queues, now));
}

// Gives the reasons why some could not be delivered.
Strings sound_alerts(Session& session, const PassReport& report) {
  const Instant now = os::now();
  const std::string site = site_at_hand(session);
  if (session.is_dry_run()) return delivery_faults(session, site, now);
  raise_alerts(session, report, now);
  Strings undelivered = deliver_events(session, site, session.settings().notify.gather.value_or(0s));
  if (scheduler_fault(session, report).empty()) forget_faults(session, "scheduler", now);
  if (report.listed && report.warnings.empty()) forget_faults(session, "pass", now);
  if (delivery_faults(session, site, now).empty()) forget_faults(session, "delivery", now);
  return undelivered;
}

// Whatever stops a pass, the news that is in the ledger already must still go out.
template <typename Step>
auto with_alerts_on_failure(Session& session, Step step) {
  session.settings();
  session.ledger();
  try {
    return step();
  } catch (const Error& error) {
    const bool unreachable = error.status() == Exit::unreachable;
    note_each(session.console(), sound_alerts(session, {.unreachable = unreachable ? error.what() : ""}));
    throw;
  }
}

}  // namespace

Exit watch(Session& session, const WatchCommand& command) {
  PassReport report;
  if (!command.status_only)
    report = with_alerts_on_failure(session, [&] { return run_pass(session, PassScope::everything); });
  const Strings undelivered = sound_alerts(session, report);
  (command.quiet ? show_news : show_status)(session, report, undelivered, command);
  const bool failing =
      session.is_dry_run() ? !report.unreachable.empty() : !scheduler_fault(session, report).empty();
  return failing ? Exit::unreachable : Exit::done;
}

Exit watch_jobs(Session& session, const std::vector<JobId>& ids, std::optional<Seconds> timeout) {
  const Exit status = with_alerts_on_failure(session, [&] { return wait_for_jobs(session, ids, timeout); });
  note_each(session.console(), sound_alerts(session, {}));
  return status;
}

std::vector<Column> watch_columns(Session& session) {
  name_site_from_ledger(session);
  do_without_queues(session);
  return all_columns(status_sections(session, {}, {}, {}, os::now()));
}

}  // namespace rq
