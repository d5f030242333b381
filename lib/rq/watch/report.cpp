#include "rq/watch/report.hpp"

#include <algorithm>
#include <map>
#include <span>

#include <fmt/format.h>

#include "rq/alerts/heartbeat.hpp"
#include "rq/alerts/wording.hpp"
#include "rq/table/width.hpp"

namespace rq {

std::string status_heading(const SiteStatus& status) {
  Count jobs = 0;
  for (const QueueStatus& queue : status.queues) {
    for (const auto& [state, count] : queue.jobs) jobs += count;
  }
  std::string unfinished = jobs == 0 ? "no unfinished jobs" : counted(jobs, "unfinished job");
  if (status.packs > 0) {
    unfinished += fmt::format(", including {} with {}", counted(status.packs, "pack"),
                              counted(status.packed_tasks, "task"));
  }
  return printable(fmt::format(
      "{}: {}; {}", status.name.empty() ? "unknown site" : status.name, unfinished,
      status.age ? fmt::format("the scheduler was asked {} ago", approximate_duration(*status.age))
                 : "the scheduler has not been asked yet"));
}

Strings status_remarks(const SiteStatus& status) {
  Strings remarks;
  std::map<std::string, Count> stale_by_class;
  for (const QueueStatus& queue : status.queues) {
    for (const auto& [job_class, waiting] : queue.stale) stale_by_class[job_class] += waiting;
  }
  for (const auto& [job_class, waiting] : stale_by_class) {
    remarks.push_back(
        fmt::format("{0} stale: class {1} has changed; rq-submit --update class={1} applies that",
                    counted(waiting, "waiting job") + (waiting == 1 ? " is" : " are"), job_class));
  }
  for (const std::string& name : status.other_busy_sites) {
    remarks.push_back(fmt::format(
        "the site {} has unfinished jobs too; to watch them, use a profile whose site.name is that",
        in_quotes(name)));
  }
  return remarks;
}

std::string describe(const SchedulerOutage& outage) {
  return fmt::format("the scheduler has not answered since {}: {}", format_instant(outage.since),
                     outage.last_error);
}

Strings commonest_reasons(const QueueStatus& queue) {
  constexpr std::size_t most = 4;
  std::map<std::string, Count> by_words;
  for (const auto& [reason, waiting] : queue.reasons) by_words[describe(reason)] += waiting;
  std::vector<std::pair<Count, std::string>> sorted;
  sorted.reserve(by_words.size());
  for (const auto& [words, waiting] : by_words) sorted.emplace_back(waiting, words);
  std::ranges::sort(sorted, [](const auto& left, const auto& right) {
    return left.first != right.first ? left.first > right.first : left.second < right.second;
  });
  Strings texts;
  for (const auto& [waiting, reason] : sorted) {
    texts.push_back(texts.size() < most ? fmt::format("{} {}", waiting, reason) : "others");
    if (texts.size() > most) break;
  }
  return texts;
}

std::string describe_taken(const LimitUse& use) {
  return format_amount(use.limit->measure, use.used()) + " of " +
         format_amount(use.limit->measure, use.limit->allowed);
}

std::optional<double> share_taken(const LimitUse& use) {
  return use.limit->allowed > 0 ? std::optional{use.used() / use.limit->allowed} : std::nullopt;
}

Section queue_section(const std::vector<QueueStatus>& queues, std::optional<Seconds> age) {
  const auto jobs = [](State state) {
    return [state](const QueueStatus& queue) { return queue.count(state); };
  };
  const auto occurs = [&](State state) { return std::ranges::any_of(queues, jobs(state)); };
  using enum ColumnKind;
  SectionOf<QueueStatus> section(
      "queue",
      {{"name", text, "The queue, limit or pool, or what an event is about", &QueueStatus::name},
       {"deferred", count, "Jobs that wait in the ledger", jobs(State::deferred), occurs(State::deferred)},
       {"submitting", count, "Jobs whose submission has had no answer", jobs(State::submitting),
        occurs(State::submitting)},
       {"pending", count, "Jobs that wait in the scheduler", jobs(State::pending)},
       {"held", count, "Jobs on hold", jobs(State::held), occurs(State::held)},
       {"running", count, "Jobs that run", jobs(State::running)},
       {"cores", count, "Committed cores: of submitting, pending, held and running jobs",
        &QueueStatus::cores},
       {"running_cores", count, "Cores of running jobs", &QueueStatus::running_cores, false},
       {"mem_bytes", bytes, "Committed memory", &QueueStatus::mem},
       {"gpus", count, "Committed GPUs", &QueueStatus::gpus},
       {"stale", count, "Waiting jobs sized by an older revision of their class", &QueueStatus::stale_count,
        std::ranges::any_of(queues, &QueueStatus::stale_count)},
       {"age_s", duration, "Time since the scheduler was asked", [age](const QueueStatus&) { return age; },
        false},
       {"reasons", text, "Why jobs wait", commonest_reasons, false}});
  for (const QueueStatus& queue : queues) section.add(queue, !queue.jobs.empty());
  section.remarks = wait_lines(queues);
  return section;
}

std::string short_title(const LimitUse& use, std::size_t width, std::size_t other_columns) {
  return cut_to_width(printable(use.limit->title(use.user)),
                      std::max(width, 2 * other_columns) - other_columns);
}

Section limit_section(const std::vector<LimitUse>& uses, std::optional<std::size_t> width) {
  static constexpr auto amount = [](const LimitUse& use, double value) {
    return is_budget(use.limit->measure) ? Cell(value) : Cell(round_up(value));
  };
  using enum ColumnKind;
  SectionOf<LimitUse> section(
      "limit", {{"name", text, "",
                 [width](const LimitUse& use) {
                   return width ? short_title(use, *width, 34) : use.limit->title(use.user);
                 }},
                {"measure", text, "What a limit counts",
                 [](const LimitUse& use) { return name_of(use.limit->measure); }, false},
                {"user", text, "Whom a limit counts, if each user is counted alone", &LimitUse::user, false},
                {"used", real, "How much of a limit is taken; memory is in bytes",
                 [](const LimitUse& use) { return amount(use, use.used()); }, false},
                {"allowed", real, "How much a limit allows",
                 [](const LimitUse& use) { return amount(use, use.limit->allowed); }, false},
                {"taken", text, "Used against allowed, in words", describe_taken},
                {"share", ratio, "Used over allowed", share_taken, true, true},
                {"active", text, "Whether a limit applies now", &LimitUse::active}});
  // A site has such limits for every account and partition, and most are never used.
  const auto is_idle_cap = [](const LimitUse& use) {
    return use.used() == 0 && !use.limit->name.empty() && !use.limit->terms.partitions.empty();
  };
  for (const LimitUse& use : uses) section.add(use, !is_idle_cap(use));
  return section;
}

Section process_section(const std::vector<ProcessStatus>& processes) {
  using enum ColumnKind;
  SectionOf<ProcessStatus> section(
      "process", {{"name", text, "", &ProcessStatus::name},
                  {"where", text, "Where a supervised process, or a --follow, runs",
                   [](const ProcessStatus& process) { return describe_process(process.identity); }},
                  {"heard_s", duration, "Time since its last heartbeat", &ProcessStatus::since_beat},
                  {"alive", text, "Whether it counts as alive", &ProcessStatus::alive}});
  for (const ProcessStatus& process : processes) section.add(process);
  return section;
}

Section event_section(const std::vector<Event>& events) {
  using enum ColumnKind;
  SectionOf<Event> section(
      "event", {{"name", text, "", &Event::subject, false},
                {"time", instant, "When an event happened", &Event::time},
                {"kind", text, "What kind of event it is", &Event::kind, false},
                {"message", text, "What happened", &Event::message},
                {"detail", text, "More about it, such as a process's last output", &Event::detail, false}});
  // However many jobs fail, they do not push other news off the screen.
  Count later_jobs = std::ranges::count_if(events, is_about_a_job);
  for (const Event& event : events)
    section.add(event, !is_about_a_job(event) || later_jobs-- <= most_job_events_in_text);
  return section;
}

Section class_section(const std::vector<ClassProgress>& classes) {
  constexpr std::size_t most_in_text = 10;
  using enum ColumnKind;
  SectionOf<ClassProgress> section(
      "class", {{"name", text, "", &ClassProgress::name},
                {"running", count, "", &ClassProgress::running},
                {"progress", text, "How far a class has come, in words",
                 [](const ClassProgress& jobs) { return describe(jobs); }},
                {"jobs", count, "The jobs of a class's latest run", &ClassProgress::total, false},
                {"completed", count, "Those that have succeeded", &ClassProgress::completed, false},
                {"failed", count, "Those that ended badly", &ClassProgress::failed, false},
                {"cancelled", count, "Those that were cancelled", &ClassProgress::cancelled, false},
                {"left_s", duration, "The time that the rest will take, at the pace so far",
                 &ClassProgress::time_left, false}});
  for (const ClassProgress& jobs : classes) section.add(jobs, section.records.size() < most_in_text);
  return section;
}

Strings wait_lines(const std::vector<QueueStatus>& queues) {
  constexpr std::size_t most_for_a_queue = 4;
  Strings lines;
  for (const QueueStatus& queue : queues) {
    for (const std::string& wait :
         std::span(queue.waits).first(std::min(queue.waits.size(), most_for_a_queue)))
      lines.push_back(printable(queue.name.empty() ? wait : fmt::format("in {}, {}", queue.name, wait)));
  }
  return lines;
}

}  // namespace rq
