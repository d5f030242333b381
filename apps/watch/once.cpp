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

std::vector<Section> status_sections(const Site& site, const std::vector<QueueStatus>& queues,
                                     const PassReport& report, const std::vector<Event>& events,
                                     Instant now) {
  std::vector<Section> sections{queue_section(site, queues, now), limit_section(site, now)};
  for (Section& section : pool_sections(site, report.pools, now)) sections.push_back(std::move(section));
  sections.push_back(process_section(site, now));
  sections.push_back(event_section(events));
  return sections;
}

// For showing only: without a name in the profile, the session would ask the scheduler for one.
void name_site_from_ledger(const Site& site) {
  if (!site.profile().site.name.empty()) return;
  const std::string site_name = site.name();
  Profile named = site.profile();
  named.site.name = site_name == any_site ? site.backend().name : site_name;
  site.use_profile(std::move(named));
}

// Likewise for its queues. Limits count by the names in the ledger, so any queue will do.
void do_without_queues(const Site& site) {
  if (!site.profile().queues.empty()) return;
  Profile filled = site.profile();
  filled.queues.emplace_back();
  site.use_profile(std::move(filled));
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
void show_news(const Site& site, const PassReport& report, const Strings& undelivered,
               const WatchCommand& command) {
  Console& console = site.console();
  Ledger& ledger = site.ledger();
  const Instant now = os::now();
  const auto say = [&](const char* topic, const Strings& faults) {
    note_each(console, ledger.is_writable() ? unsaid_faults(site, topic, faults, now) : faults);
  };
  if (const std::string fault = scheduler_fault(site, report); !fault.empty()) {
    if (!ledger.is_writable() || !unsaid_faults(site, "scheduler", {"silent"}, now).empty())
      console.note(fault);
  }
  say("pass", report.warnings);
  say("delivery", undelivered);
  const std::string site_name = site.name();
  const auto events = ledger.is_writable() ? take_unshown_events(ledger, site_name)
                                           : events_due(ledger, site_name, Outlet::output);
  if (events.empty()) return;
  print_sections({event_section(events)}, command.output, console);
  note_events_left_out(console, events, command.output);
}

void show_status(const Site& site, const PassReport& report, const Strings& undelivered,
                 const WatchCommand& command) {
  Console& console = site.console();
  note_each(console, report.warnings);
  note_each(console, undelivered);
  if (!report.unreachable.empty()) console.note(report.unreachable);
  const bool offline = command.status_only || !report.unreachable.empty();
  if (offline) name_site_from_ledger(site);
  Ledger& ledger = site.ledger();
  const Instant now = os::now();
  const auto queues = queue_statuses(site, now);
  if (offline) do_without_queues(site);
  const auto events = command.status_only
                          ? recent_events(ledger, site.name(), now - status_looks_back, most_events_in_status)
                          : events_due(ledger, site.name(), Outlet::output);
  const auto sections = status_sections(site, queues, report, events, now);
  print_sections(sections, command.output, console, status_heading(site, queues, now));
  console.flush();
  if (ledger.is_writable() && !events.empty())
    settle_events(ledger, site.name(), Outlet::output, events.back().id);
  note_events_left_out(console, events, command.output);
  if (report.released > 0) {
    console.note(fmt::format("{} {}", site.is_dry_run() ? "would send" : "sent",
                             counted(report.released, "deferred job")));
  }
  if (const std::string outage = outage_remark(site); !outage.empty() && report.unreachable.empty())
    console.note(outage);
  note_each(console, status_remarks(site, queues, now));
}

// Gives the reasons why some could not be delivered.
Strings sound_alerts(const Site& site, const PassReport& report) {
  const Instant now = os::now();
  const std::string site_name = site.name();
  if (site.is_dry_run()) return delivery_faults(site, site_name, now);
  raise_alerts(site, report, now);
  Strings undelivered = deliver_events(site, site_name, site.profile().notify.gather.value_or(0s));
  if (scheduler_fault(site, report).empty()) forget_faults(site, "scheduler", now);
  if (report.listed && report.warnings.empty()) forget_faults(site, "pass", now);
  if (delivery_faults(site, site_name, now).empty()) forget_faults(site, "delivery", now);
  return undelivered;
}

// Whatever stops a pass, the news that is in the ledger already must still go out.
template <typename Step>
auto with_alerts_on_failure(const Site& site, Step step) {
  site.profile();
  site.ledger();
  try {
    return step();
  } catch (const Error& error) {
    const bool unreachable = error.status() == Exit::unreachable;
    note_each(site.console(), sound_alerts(site, {.unreachable = unreachable ? error.what() : ""}));
    throw;
  }
}

}  // namespace

Exit watch(const Site& site, const WatchCommand& command) {
  PassReport report;
  if (!command.status_only)
    report = with_alerts_on_failure(site, [&] { return run_pass(site, PassScope::everything); });
  const Strings undelivered = sound_alerts(site, report);
  (command.quiet ? show_news : show_status)(site, report, undelivered, command);
  const bool failing =
      site.is_dry_run() ? !report.unreachable.empty() : !scheduler_fault(site, report).empty();
  return failing ? Exit::unreachable : Exit::done;
}

Exit watch_jobs(const Site& site, const std::vector<JobId>& ids, std::optional<Seconds> timeout) {
  const Exit status = with_alerts_on_failure(site, [&] { return wait_for_jobs(site, ids, timeout); });
  note_each(site.console(), sound_alerts(site, {}));
  return status;
}

std::vector<Column> watch_columns(const Site& site) {
  name_site_from_ledger(site);
  do_without_queues(site);
  return all_columns(status_sections(site, {}, {}, {}, os::now()));
}

}  // namespace rq
