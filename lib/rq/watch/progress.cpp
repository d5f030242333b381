#include "rq/watch/progress.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/ledger/selection.hpp"
#include "rq/model/class_name.hpp"

namespace rq {
namespace {

/// Jobs that follow each other within this time belong to one run.
constexpr Seconds longest_gap = 1min;
constexpr std::string_view is_users_work = "job.site = ?1 AND job.source != 'others' AND job.pool IS NULL";

struct RunTally {
  ClassProgress progress;
  /// When the first of its jobs was submitted. It goes back as the jobs that had ended are met.
  Instant began = distant_future;
  /// A class that is never idle would otherwise reach back for ever.
  Instant earliest;
  Instant first_start = distant_future;
  Seconds completed_time{};
  std::vector<Seconds> running_times;

  bool takes_job_that_ended(Instant ended) const { return ended + longest_gap >= began && ended >= earliest; }

  void add_ended(State state) {
    ++(state == State::completed   ? progress.completed
       : state == State::cancelled ? progress.cancelled
                                   : progress.failed);
  }

  std::optional<Seconds> time_left(Instant now) const {
    const ClassProgress& jobs = progress;
    if (jobs.completed == 0 || jobs.running == 0) return std::nullopt;
    const Seconds usual = completed_time / jobs.completed;
    Seconds work = usual * jobs.waiting;
    Seconds longest = jobs.waiting > 0 ? usual : 0s;
    for (const Seconds elapsed : running_times) {
      work += std::max(usual - elapsed, 0s);
      longest = std::max(longest, usual - elapsed);
    }
    // After a few rounds, the pace so far also has the gaps between jobs in it.
    const bool has_pace = jobs.waiting > 0 && jobs.completed >= 2 * jobs.running;
    return std::max(longest, has_pace ? (now - first_start) * (2 * jobs.waiting + jobs.running) /
                                            (2 * (jobs.completed + jobs.failed) + jobs.running)
                                      : work / jobs.running);
  }
};

class RunCounter {
 public:
  explicit RunCounter(const Site& site) : ledger_(site.ledger()), site_(site.name()), now_(site.now()) {}

  std::vector<ClassProgress> count() && {
    ledger_.transact([&] {
      add_deferred();
      add_those_in_the_scheduler();
      add_those_that_ran();
      add_those_that_never_ran();
    });
    std::vector<ClassProgress> all;
    for (auto& [name, run] : runs_) {
      run.progress.name = name;
      run.progress.time_left = run.time_left(now_);
      all.push_back(std::move(run.progress));
    }
    const auto order = [](const ClassProgress& jobs) {
      return std::tuple{jobs.running + jobs.waiting > 0, jobs.failed > 0, jobs.total()};
    };
    std::ranges::stable_sort(all, std::greater{}, order);
    return all;
  }

 private:
  // Reads the row's class and name. Like jobs come together, so the last answer is kept.
  const std::string& label_of(Query& row) {
    const auto job_class = row.get<std::string_view>();
    const auto name = row.get<std::string_view>();
    if (!job_class.empty()) return class_ = job_class;
    if (name != last_name_) last_label_ = class_from_name(last_name_ = name);
    return last_label_;
  }

  RunTally& run_of_unfinished(Query& row) {
    RunTally& run = runs_[label_of(row)];
    run.began = std::min(run.began, row.get<Instant>());
    run.earliest = run.began - recently;
    reach_ = std::min(reach_, run.began - longest_gap);
    return run;
  }

  void add_deferred() {
    Query rows = ledger_.query(
        "SELECT class, name, min(submitted), count(*) FROM job INDEXED BY job_deferred_by_class"
        " WHERE site = ?1 AND state = 'deferred' AND pool IS NULL GROUP BY class, name",
        site_);
    while (rows.next()) {
      RunTally& run = run_of_unfinished(rows);
      run.progress.waiting += rows.get<Count>();
    }
  }

  void add_those_in_the_scheduler() {
    Query rows = ledger_.query(fmt::format("SELECT class, name, submitted, state, started FROM job INDEXED "
                                           "BY job_unsettled WHERE {} AND {} AND ended IS NULL",
                                           is_sent_at_site, is_users_work),
                               site_);
    while (rows.next()) {
      RunTally& run = run_of_unfinished(rows);
      const bool runs = rows.get<State>() == State::running;
      ++(runs ? run.progress.running : run.progress.waiting);
      if (const auto started = rows.get<std::optional<Instant>>(); runs && started) {
        run.running_times.push_back(now_ - *started);
        run.first_start = std::min(run.first_start, *started);
      }
    }
  }

  // Null for a job of an earlier run.
  RunTally* run_of_ended(const std::string& label, Instant submitted, Instant ended) {
    auto found = runs_.find(label);
    if (found == runs_.end() && ended < now_ - recently) return nullptr;
    if (found == runs_.end())
      found = runs_.emplace(label, RunTally{.began = submitted, .earliest = submitted - recently}).first;
    RunTally& run = found->second;
    if (!run.takes_job_that_ended(ended)) return nullptr;
    run.began = std::min(run.began, submitted);
    reach_ = std::min(reach_, std::max(run.began - longest_gap, run.earliest));
    return &run;
  }

  // From the latest back, and only as far as some run reaches.
  void add_those_that_ran() {
    Query rows = ledger_.query(fmt::format("SELECT a.ended, {} AND a.number = job.attempts AND job.ended NOT "
                                           "NULL, class, name, submitted, job.state, a.started, a.elapsed_s"
                                           " FROM attempt a INDEXED BY attempt_by_end CROSS JOIN job ON "
                                           "job.id = a.job WHERE a.ended NOT NULL ORDER BY a.ended DESC",
                                           is_users_work),
                               site_);
    while (rows.next()) {
      const auto ended = rows.get<Instant>();
      if (ended < reach_) return;
      if (!rows.get<bool>()) continue;
      const std::string& label = label_of(rows);
      RunTally* const run = run_of_ended(label, rows.get<Instant>(), ended);
      if (run == nullptr) continue;
      const auto state = rows.get<State>();
      run->add_ended(state);
      run->first_start = std::min(run->first_start, rows.get<Instant>());
      if (state == State::completed) run->completed_time += rows.get<Seconds>();
    }
  }

  void add_those_that_never_ran() {
    Query rows = ledger_.query(fmt::format("SELECT class, name, submitted, ended, state FROM job INDEXED BY "
                                           "job_ended_unrun WHERE {} AND attempts = 0 AND ended >= ?2"
                                           " AND ended NOT NULL ORDER BY ended DESC",
                                           is_users_work),
                               site_, reach_);
    while (rows.next()) {
      const std::string& label = label_of(rows);
      const auto submitted = rows.get<Instant>();
      if (RunTally* const run = run_of_ended(label, submitted, rows.get<Instant>()))
        run->add_ended(rows.get<State>());
    }
  }

  Ledger& ledger_;
  const std::string& site_;
  Instant now_;
  /// No job that ended before this counts.
  Instant reach_ = now_ - recently;
  std::map<std::string, RunTally> runs_;
  std::string class_;
  std::string last_name_;
  std::string last_label_;
};

std::string rough_time(Seconds time) {
  if (time < 1min) return "under a minute";
  const Count minutes = std::chrono::round<std::chrono::minutes>(time).count();
  if (time < 100min) return fmt::format("about {} min", minutes < 20 ? minutes : (minutes + 2) / 5 * 5);
  return time < 2 * one_day ? fmt::format("about {:.0f} h", to_hours(time))
                            : fmt::format("about {:.0f} days", to_hours(time) / 24);
}

}  // namespace

std::vector<ClassProgress> class_progress(const Site& site) { return RunCounter(site).count(); }

std::string describe(const ClassProgress& progress) {
  std::string text = fmt::format("{} of {} done", progress.completed, progress.total());
  if (progress.failed > 0) text += fmt::format(", {} failed", progress.failed);
  if (progress.cancelled > 0) text += fmt::format(", {} cancelled", progress.cancelled);
  return progress.time_left ? fmt::format("{}, {} left", text, rough_time(*progress.time_left)) : text;
}

}  // namespace rq
