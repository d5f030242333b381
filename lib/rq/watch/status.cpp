#include "rq/watch/status.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/alerts/heartbeat.hpp"
#include "rq/alerts/wording.hpp"
#include "rq/jobs/commitments.hpp"
#include "rq/jobs/update.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

void add_holding(QueueStatus& queue, const Holding& held) {
  queue.jobs[held.state] += held.jobs;
  if (held.state != State::running && !held.reason.empty()) queue.reasons[held.reason] += held.jobs;
  if (!is_committed(held.state)) return;
  queue.cores += held.cores;
  queue.gpus += held.gpus;
  if (held.state == State::running) queue.running_cores += held.cores;
  queue.mem = queue.mem && held.jobs_without_mem == 0
                  ? std::optional{std::min(*queue.mem + held.mem, max_bytes)}
                  : std::nullopt;
}

std::optional<Seconds> data_age(const Site& site, Instant now) {
  const auto site_name = find_site(site.ledger(), site.name());
  return site_name && site_name->listed ? std::optional{std::max(now - *site_name->listed, 0s)}
                                        : std::nullopt;
}

}  // namespace

std::string status_heading(const Site& site, const std::vector<QueueStatus>& queues, Instant now) {
  const auto age = data_age(site, now);
  Count jobs = 0;
  for (const QueueStatus& queue : queues) {
    for (const auto& [state, count] : queue.jobs) jobs += count;
  }
  return printable(fmt::format("{}: {}; {}", site.name(),
                               jobs == 0 ? "no unfinished jobs" : counted(jobs, "unfinished job"),
                               age ? fmt::format("the scheduler was asked {} ago", approximate_duration(*age))
                                   : "the scheduler has not been asked yet"));
}

Count QueueStatus::count(State state) const {
  const auto found = jobs.find(state);
  return found == jobs.end() ? 0 : found->second;
}

Strings QueueStatus::commonest_reasons() const {
  constexpr std::size_t most = 4;
  std::vector<std::pair<std::string, Count>> sorted(reasons.begin(), reasons.end());
  std::ranges::stable_sort(sorted, std::greater<>{}, [](const auto& entry) { return entry.second; });
  Strings texts;
  for (const auto& [reason, waiting] : sorted) {
    texts.push_back(texts.size() < most ? fmt::format("{} {}", waiting, reason) : "others");
    if (texts.size() > most) break;
  }
  return texts;
}

std::vector<QueueStatus> queue_statuses(const Site& site, Instant now) {
  // Finding the site's name may also find its queues.
  const std::string site_name = site.name();
  std::vector<QueueStatus> queues;
  const auto named = [&](const std::string& name) -> QueueStatus& {
    const auto found = std::ranges::find(queues, name, &QueueStatus::name);
    return found != queues.end() ? *found : queues.emplace_back(QueueStatus{.name = name});
  };
  for (const std::string& name : site.profile().queue_names()) named(name);
  for (const Holding& held : holdings(site.ledger(), site_name, now)) add_holding(named(held.queue), held);
  for (const StaleJobs& stale : stale_jobs(site)) named(stale.queue).stale += stale.waiting;
  return queues;
}

Section queue_section(const Site& site, const std::vector<QueueStatus>& queues, Instant now) {
  const auto any = [&](auto test) { return std::ranges::any_of(queues, test); };
  const auto occurs = [&](State state) {
    return any([&](const QueueStatus& queue) { return queue.jobs.contains(state); });
  };

  using enum ColumnKind;
  Section section(
      "queue", {{"name", text, "The queue, limit or pool, or what an event is about"},
                {"deferred", count, "Jobs that wait in the ledger", occurs(State::deferred)},
                {"submitting", count, "Jobs whose submission has had no answer", occurs(State::submitting)},
                {"pending", count, "Jobs that wait in the scheduler"},
                {"held", count, "Jobs on hold", occurs(State::held)},
                {"running", count, "Jobs that run"},
                {"cores", count, "Committed cores: of submitting, pending, held and running jobs"},
                {"running_cores", count, "Cores of running jobs", false},
                {"mem_bytes", bytes, "Committed memory"},
                {"gpus", count, "Committed GPUs"},
                {"stale", count, "Waiting jobs sized by an older revision of their class",
                 any([](const QueueStatus& queue) { return queue.stale > 0; })},
                {"age_s", duration, "Time since the scheduler was asked", false},
                {"reasons", text, "Why jobs wait"}});
  const auto age = data_age(site, now);
  for (const QueueStatus& queue : queues) {
    section.add(
        {queue.name, queue.count(State::deferred), queue.count(State::submitting),
         queue.count(State::pending), queue.count(State::held), queue.count(State::running), queue.cores,
         queue.running_cores, queue.mem, queue.gpus, queue.stale, age, queue.commonest_reasons()},
        !queue.jobs.empty());
  }
  return section;
}

Section limit_section(const Site& site, Instant now) {
  using enum ColumnKind;
  Section section("limit", {{"name", text, ""},
                            {"measure", text, "What a limit counts", false},
                            {"user", text, "Whom a limit counts, if each user is counted alone", false},
                            {"used", real, "How much of a limit is taken; memory is in bytes", false},
                            {"allowed", real, "How much a limit allows", false},
                            {"taken", text, "Used against allowed, in words"},
                            {"share", ratio, "Used over allowed", true, true},
                            {"active", text, "Whether a limit applies now"}});
  if (site.profile().limits.empty()) return section;
  for (const LimitUse& use : current_book(site, now).uses()) {
    const Limit& limit = *use.limit;
    const auto amount = [&](double value) {
      return is_budget(limit.measure) ? Cell(value) : Cell(round_up(value));
    };
    section.add(
        {limit.title(use.user), name_of(limit.measure), use.user, amount(use.used()), amount(limit.allowed),
         format_amount(limit.measure, use.used()) + " of " + format_amount(limit.measure, limit.allowed),
         limit.allowed > 0 ? Cell(use.used() / limit.allowed) : Cell(), use.active});
  }
  return section;
}

Section event_section(const std::vector<Event>& events) {
  using enum ColumnKind;
  Section section("event", {{"name", text, "", false},
                            {"time", instant, "When an event happened"},
                            {"kind", text, "What kind of event it is", false},
                            {"message", text, "What happened"},
                            {"detail", text, "More about it, such as a process's last output", false}});
  // However many jobs fail, they do not push other news off the screen.
  Count later_jobs = std::ranges::count_if(events, is_about_a_job);
  for (const Event& event : events) {
    const bool in_text = !is_about_a_job(event) || later_jobs-- <= most_job_events_in_text;
    section.add({event.subject, event.time, event.kind, event.message, event.detail}, in_text);
  }
  return section;
}

Section process_section(const Site& site, Instant now) {
  using enum ColumnKind;
  Section section("process", {{"name", text, ""},
                              {"where", text, "Where a supervised process, or a --follow, runs"},
                              {"heard_s", duration, "Time since its last heartbeat"},
                              {"alive", text, "Whether it counts as alive"}});
  for (const Heartbeat& heartbeat : site_heartbeats(site.ledger(), site.name())) {
    section.add({heartbeat.name, describe_process(heartbeat.owner), std::max(now - heartbeat.beat, 0s),
                 !loss_of(heartbeat, now).has_value()});
  }
  return section;
}

std::string outage_remark(const Site& site) {
  const auto site_name = find_site(site.ledger(), site.name());
  if (!site_name || !site_name->failing_since) return "";
  return fmt::format("the scheduler has not answered since {}: {}", format_instant(*site_name->failing_since),
                     site_name->last_error);
}

Strings status_remarks(const Site& site, const std::vector<QueueStatus>& queues, Instant now) {
  Strings remarks;
  std::map<std::string, Count> stale_by_class;
  if (std::ranges::any_of(queues, [](const QueueStatus& queue) { return queue.stale > 0; })) {
    for (const StaleJobs& stale : stale_jobs(site)) stale_by_class[stale.job_class] += stale.waiting;
  }
  for (const auto& [job_class, waiting] : stale_by_class) {
    remarks.push_back(
        fmt::format("{0} stale: class {1} has changed; rq-submit --update class={1} applies that",
                    counted(waiting, "waiting job") + (waiting == 1 ? " is" : " are"), job_class));
  }
  for (const SiteRecord& site_name : known_sites(site.ledger())) {
    if (site_name.name != site.name() && !holdings(site.ledger(), site_name.name, now).empty()) {
      remarks.push_back(
          fmt::format("the site {} has unfinished jobs too; watch them with a profile of that site.name",
                      in_quotes(site_name.name)));
    }
  }
  return remarks;
}

}  // namespace rq
