#include "watch/once.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/waiting.hpp"
#include "rq/alerts/delivery.hpp"
#include "rq/alerts/wording.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/pools/load.hpp"
#include "rq/site/dry_run.hpp"
#include "rq/watch/news.hpp"
#include "rq/watch/report.hpp"
#include "watch/listing.hpp"

namespace rq::cli {
namespace {

constexpr Count jobs_in_status = 10;
constexpr RecentEvents events_in_status{.within = 7 * one_day, .most = 20};

void note_each(Program& program, const Strings& notes) {
  for (const std::string& note : notes) program.console().note(note);
}

void note_events_left_out(Program& program, const std::vector<Event>& events) {
  const Count left_out = std::ranges::count_if(events, is_about_a_job) - most_job_events_in_text;
  if (program.output().format == Format::text && left_out > 0)
    program.console().note(counted(left_out, "more job") + " did not succeed; see rq-usage jobs");
}

void show_news(Program& program, const News& news) {
  note_each(program, news.faults);
  if (news.events.empty()) return;
  print_sections({event_section(news.events)}, program.output(), program.console());
  note_events_left_out(program, news.events);
}

void show_status(Program& program, const Site& site, const PassReport& report, const WatchCommand& command) {
  Console& console = program.console();
  if (!report.unreachable.empty()) console.note(report.unreachable);
  if (command.writes() && report.pools.tended) refresh_pilot_loads(site);
  const SiteStatus status =
      site_status(site, report.pools, command.status_only ? std::optional{events_in_status} : std::nullopt);
  const bool for_people = program.output().format == Format::text && program.output().columns.empty();
  // A file or a mail has room for a limit's whole name.
  const bool must_fit = for_people && console.is_interactive();
  std::vector<Section> sections =
      status_sections(status, !command.writes(), must_fit ? std::optional{console.width()} : std::nullopt);
  if (for_people)
    sections.insert(std::ranges::find(sections, "queue", &Section::type),
                    job_section(notable_jobs(site, jobs_in_status), console.width()));
  print_sections(sections, program.output(), console, status_heading(status));
  console.flush();
  if (command.writes()) mark_shown(site, status.events);
  note_events_left_out(program, status.events);
  if (report.released > 0)
    console.note(fmt::format("{} {}", command.dry_run ? "would send" : "sent",
                             counted(report.released, "deferred job")));
  if (status.outage && report.unreachable.empty()) console.note(describe(*status.outage));
  note_each(program, status_remarks(status));
}

// Returns why some alerts have not gone out.
Strings try_alerts(const Site& site, const PassReport& report) {
  return site.ledger().is_writable() ? sound_alerts(site, report) : delivery_faults(site);
}

// Whatever stops a pass, the news that is in the ledger already must still go out.
void alert_despite(const Error& error, Program& program, const Site& site) {
  note_each(program,
            try_alerts(site, {.unreachable = error.status() == Exit::unreachable ? error.what() : ""}));
}

Site open_for_passes(Program& program, Writes writes) {
  const SiteOptions options = program.site_options(writes);
  Profile profile = load_profile(options);
  try {
    return open_site(options, Reach::queues, std::move(profile));
  } catch (const Error& error) {
    alert_despite(error, program, program.open_site(writes, Reach::ledger));
    throw;
  }
}

template <typename Step>
auto with_alerts_on_failure(Program& program, const Site& site, Step step) {
  site.ledger().open();
  try {
    return step();
  } catch (const Error& error) {
    alert_despite(error, program, site);
    throw;
  }
}

// A bare "all" means what is unfinished now: last year's failures are not this wait's.
std::vector<JobId> awaited_jobs(const Site& site, Selector selector, const Strings& words) {
  const bool all = selector.ids.empty() && selector.terms.empty();
  if (selector.ids.empty()) {
    // A guess at the site's name could select no jobs, and that would look like success.
    if (site.profile().site.name.empty()) require_scheduler(site);
    selector = selector.where("site", {site.name()});
  }
  if (all) selector = selector.where("state", {"deferred", "submitting", "pending", "held", "running"});
  std::vector<JobId> ids = selected_ids(site.ledger(), selector);
  if (ids.empty() && !all) throw InputError("no job matches " + in_quotes(join(words, " ")));
  return ids;
}

}  // namespace

Exit watch(Program& program, const WatchCommand& command) {
  const Writes writes = command.writes() ? Writes::ledger : Writes::nothing;
  const Site site =
      command.status_only ? program.open_site(writes, Reach::ledger) : open_for_passes(program, writes);
  if (command.status_only && site.name() == any_site) require_scheduler(site);
  PassReport report;
  if (!command.status_only) {
    report = with_alerts_on_failure(program, site, [&] {
      return run_pass(command.dry_run ? dry_run_site(site) : site, PassScope::everything);
    });
  }
  const Strings undelivered = try_alerts(site, report);
  if (command.quiet) {
    show_news(program, (command.writes() ? take_news : peek_news)(site, report, undelivered));
  } else {
    note_each(program, report.warnings);
    note_each(program, undelivered);
    show_status(program, site, report, command);
  }
  const std::string fault = command.writes() ? scheduler_fault(site, report) : report.unreachable;
  // A quiet run prints a lasting fault only once, so its status must tell of a source that is still silent.
  const bool partly_silent = command.quiet && report.partly_answered;
  return fault.empty() && !partly_silent ? Exit::done : Exit::unreachable;
}

Exit watch_jobs(Program& program, const Strings& words, std::optional<Seconds> timeout) {
  const Selector selector = read_selector(words);
  // Jobs that are named by id and have ended need no scheduler.
  Site site = selector.ids.empty() ? open_for_passes(program, Writes::ledger)
                                   : program.open_site(Writes::ledger, Reach::ledger);
  const std::vector<JobId> ids = awaited_jobs(site, selector, words);
  const Exit status =
      with_alerts_on_failure(program, site, [&] { return await_jobs(program, site, ids, {timeout}); });
  note_each(program, sound_alerts(site, {}));
  return status;
}

Site site_after_pass(Program& program, const Selector& selector, bool status_only) {
  Site site = program.open_site(status_only ? Writes::nothing : Writes::ledger, Reach::ledger);
  // Jobs that are named by id and have ended need no scheduler.
  if (status_only || (!selector.ids.empty() && live_jobs(site.ledger(), {.ids = selector.ids}).empty()))
    return site;
  site = open_for_passes(program, Writes::ledger);
  const PassReport report =
      with_alerts_on_failure(program, site, [&] { return run_pass(site, PassScope::jobs); });
  if (!report.unreachable.empty())
    program.console().note(report.unreachable + "; showing what the ledger last recorded");
  note_each(program, report.warnings);
  note_each(program, sound_alerts(site, report));
  return site;
}

}  // namespace rq::cli
