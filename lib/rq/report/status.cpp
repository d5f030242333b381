#include "rq/report/status.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/dispatch/commitments.hpp"
#include "rq/dispatch/update.hpp"
#include "rq/ledger/history.hpp"
#include "rq/ledger/sites.hpp"

namespace rq {
namespace {

struct QueueStatus {
  std::map<State, Count> jobs;
  Count cores = 0;
  Count running_cores = 0;
  Count gpus = 0;
  std::optional<Bytes> mem = Bytes{};
  Count stale = 0;
  std::map<std::string, Count> reasons;

  void add(const Holding& held) {
    jobs[held.state] += held.jobs;
    if (held.state != State::running && !held.reason.empty()) reasons[held.reason] += held.jobs;
    if (!is_committed(held.state)) return;
    cores += held.cores;
    gpus += held.gpus;
    if (held.state == State::running) running_cores += held.cores;
    mem = mem && held.jobs_without_mem == 0 ? std::optional{std::min(*mem + held.mem, max_bytes)}
                                            : std::nullopt;
  }

  Strings commonest_reasons() const {
    constexpr std::size_t most = 4;
    std::vector<std::pair<std::string, Count>> sorted(reasons.begin(), reasons.end());
    std::ranges::stable_sort(sorted, std::greater<>{}, [](const auto& entry) { return entry.second; });
    Strings texts;
    for (const auto& [reason, count] : sorted) {
      texts.push_back(texts.size() < most ? fmt::format("{} {}", count, reason) : "others");
      if (texts.size() > most) break;
    }
    return texts;
  }
};

std::optional<Seconds> data_age(Session& session, Instant now) {
  const auto site = find_site(session.ledger(), session.site());
  return site && site->listed ? std::optional{std::max(now - *site->listed, 0s)} : std::nullopt;
}

}  // namespace

std::string status_heading(Session& session, Instant now) {
  const auto age = data_age(session, now);
  Count jobs = 0;
  for (const Holding& held : holdings(session.ledger(), session.site(), now)) jobs += held.jobs;
  return printable(fmt::format("{}: {}; {}", session.site(),
                               jobs == 0 ? "no unfinished jobs" : counted(jobs, "unfinished job"),
                               age ? fmt::format("the scheduler was asked {} ago", approximate_duration(*age))
                                   : "the scheduler has not been asked yet"));
}

Section queue_section(Session& session, Instant now) {
  std::map<std::string, QueueStatus> queues;
  Strings names = session.settings().queue_names();
  for (const Holding& held : holdings(session.ledger(), session.site(), now)) {
    queues[held.queue].add(held);
    if (!has(names, held.queue)) names.push_back(held.queue);
  }
  for (const StaleJobs& stale : stale_jobs(session)) queues[stale.queue].stale += stale.waiting;
  const auto any = [&](auto test) {
    return std::ranges::any_of(queues, [&](const auto& entry) { return test(entry.second); });
  };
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
  const auto age = data_age(session, now);
  for (const std::string& name : names) {
    QueueStatus& queue = queues[name];
    const bool has_jobs = !queue.jobs.empty();
    section.add({name, queue.jobs[State::deferred], queue.jobs[State::submitting], queue.jobs[State::pending],
                 queue.jobs[State::held], queue.jobs[State::running], queue.cores, queue.running_cores,
                 queue.mem, queue.gpus, queue.stale, age, queue.commonest_reasons()},
                has_jobs);
  }
  return section;
}

Section limit_section(Session& session, Instant now) {
  using enum ColumnKind;
  Section section("limit", {{"name", text, ""},
                            {"measure", text, "What a limit counts", false},
                            {"user", text, "Whom a limit counts, if each user is counted alone", false},
                            {"used", real, "How much of a limit is taken; memory is in bytes", false},
                            {"allowed", real, "How much a limit allows", false},
                            {"taken", text, "Used against allowed, in words"},
                            {"share", ratio, "Used over allowed", true, true},
                            {"active", text, "Whether a limit applies now"}});
  if (session.settings().limits.empty()) return section;
  for (const LimitUse& use : current_book(session, now).uses()) {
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
  constexpr std::size_t most_in_text = 20;
  Section section("event", {{"name", text, "", false},
                            {"time", instant, "When an event happened"},
                            {"kind", text, "What kind of event it is", false},
                            {"message", text, "What happened"}});
  for (std::size_t at = 0; at < events.size(); ++at) {
    const Event& event = events[at];
    section.add({event.subject, event.time, event.kind, event.message}, at + most_in_text >= events.size());
  }
  return section;
}

Strings status_remarks(Session& session, Instant now) {
  Strings remarks;
  std::map<std::string, Count> stale_by_class;
  for (const StaleJobs& stale : stale_jobs(session)) stale_by_class[stale.job_class] += stale.waiting;
  for (const auto& [job_class, waiting] : stale_by_class) {
    remarks.push_back(
        fmt::format("{0} stale: class {1} has changed; rq-submit --update class={1} applies that",
                    counted(waiting, "waiting job") + (waiting == 1 ? " is" : " are"), job_class));
  }
  for (const SiteRecord& site : known_sites(session.ledger())) {
    if (site.name == session.site() && site.failing_since) {
      remarks.push_back(fmt::format("the scheduler has not answered since {}: {}",
                                    format_instant(*site.failing_since), site.last_error));
    } else if (site.name != session.site() && !holdings(session.ledger(), site.name, now).empty()) {
      remarks.push_back(
          fmt::format("the site {} has unfinished jobs too; watch them with a profile of that site.name",
                      in_quotes(site.name)));
    }
  }
  return remarks;
}

}  // namespace rq
