#include "simulator/checks.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "rq/jobs/spec.hpp"
#include "rq/ledger/daily_totals.hpp"
#include "rq/ledger/jobs.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/ledger/usage.hpp"
#include "rq/ledger/usage_blocks.hpp"
#include "rq/model/apportion.hpp"

namespace rq::simulator {
namespace {

template <typename... Values>
void require(bool holds, fmt::format_string<Values...> complaint, Values&&... values) {
  if (!holds) throw Violation(fmt::format(complaint, std::forward<Values>(values)...));
}

// Or was interrupted, which allows another run just as well.
bool hit_a_limit(const Task& task) {
  const Observation& record = task.record;
  return record.state == State::timeout || record.state == State::out_of_memory ||
         (record.state == State::failed && !record.runs.empty() && record.runs.back().interrupted);
}

void check_usage_blocks(Ledger& ledger) {
  const Strings labels{"queue", "site", "source", "user", "account", "class", "pool", "state"};
  if (!usage_blocks_serve(ledger, labels)) return;
  const auto rows_of = [&](const Selector& selector) {
    std::multiset<std::string> rows;
    scan_usage(ledger, selector, {}, SimulatedClock::start, labels, [&](const UsageRow& row) {
      rows.insert(fmt::format("{} {} {} {} {} {} {}", row.job, to_epoch(row.started), to_epoch(row.ended),
                              row.elapsed.count(), row.cores, row.hourly_charge, fmt::join(row.labels, ",")));
    });
    return rows;
  };
  // Blocks serve no selector.
  require(rows_of({}) == rows_of(Selector{}.where("site", {"*"})), "a usage block is out of date");
}

}  // namespace

const Task* Checker::latest_task(JobId job) const {
  for (const auto* tasks : {&scheduler_.packed, &scheduler_.tasks}) {
    const auto found =
        std::find_if(tasks->rbegin(), tasks->rend(), [&](const Task& task) { return task.job.id == job; });
    if (found != tasks->rend()) return &*found;
  }
  return nullptr;
}

void Checker::check_queued(const Task& task, Growth growth) const {
  Count cores = 0;
  std::map<std::string, Count> cores_by_partition;
  Count jobs = 0;
  const auto account = promises.accounts.find(task.job.name);
  require(account == promises.accounts.end() || account->second == task.record.account,
          "job {} was planned from another profile than its own", task.job.id);
  require(!growth.jobs || !promises.abandoned.contains(task.job.id),
          "job {} was sent after its workflow had ended", task.job.id);
  for (const Task& other : scheduler_.tasks) {
    // One that the controller dropped before it started cannot be told from one that never arrived.
    const bool may_follow =
        hit_a_limit(other) || other.forgotten || (promises.again.contains(other.job.id) && !other.is_live());
    require(&other == &task || other.job.id != task.job.id || may_follow, "job {} was sent twice",
            task.job.id);
    if (!other.is_live() || other.job.id == 0) continue;
    cores += other.grant.cores;
    for (const std::string& partition : other.partitions())
      cores_by_partition[partition] += other.grant.cores;
    ++jobs;
  }
  for (const auto& [partition, most] : promises.most_cores_by_partition) {
    require(!growth.cores_of_partition || !has(task.partitions(), partition) ||
                cores_by_partition[partition] <= most,
            "job {} passes the limit of queue {}, with {} cores", task.job.id, partition,
            cores_by_partition[partition]);
  }
  require(!growth.cores || cores <= promises.most_cores.value_or(max_count),
          "job {} passes the limit, with {} cores", task.job.id, cores);
  require(!growth.jobs || jobs <= promises.most_jobs.value_or(max_count),
          "job {} passes the limit, with {} jobs", task.job.id, jobs);
}

bool Checker::is_pruned(JobId job) const {
  return promises.prunable.contains(job) && !find_job(ledger_, job);
}

bool Checker::parent_is_done(const Dependency& dependency) const {
  const Task* const parent = latest_task(dependency.parent);
  if (dependency.needs_success) return parent != nullptr && parent->record.state == State::completed;
  // A parent that had ended may have been revived since its child was sent.
  if (!promises.again.empty()) return true;
  // A restored backup may not know yet what the ledger knew when the child was sent.
  return (parent == nullptr || !parent->is_live()) &&
         (ended_.contains(dependency.parent) || is_final(find_job(ledger_, dependency.parent).value().state));
}

void Checker::check_start(const Task& task) const {
  const Job& job = task.job;
  if (job.id == 0) return;
  require(!promises.cancelled.contains(job.id), "job {} was cancelled, and has started since", job.id);
  require(!promises.held.contains(job.id), "job {} is on hold, and has started", job.id);
  Count running = 0;
  for (const Task& other : scheduler_.tasks) {
    if (other.job.name == job.name && other.record.state == State::running) ++running;
    const bool same_key = !job.key.empty() && other.job.key == job.key && other.job.key_part == job.key_part;
    require(!same_key || other.job.id == job.id || other.record.runs.empty() || is_pruned(other.job.id),
            "jobs {} and {} both ran for the key {}", other.job.id, job.id, job.key);
  }
  if (const auto throttle = promises.throttles.find(job.name); throttle != promises.throttles.end()) {
    require(running <= throttle->second, "{} tasks of {} run at once, and its throttle is {}", running,
            job.name, throttle->second);
  }
  if (const auto parents = promises.parents.find(job.name); parents != promises.parents.end()) {
    for (const Dependency& dependency : parents->second)
      require(parent_is_done(dependency), "job {} started before its parent {}", job.id, dependency.parent);
  }
}

void Checker::check_packed(const Task& task) const {
  check_start(task);
  const JobId id = task.job.id;
  for (const Task& other : scheduler_.packed) {
    require(&other == &task || other.job.id != id || hit_a_limit(other) ||
                (promises.again.contains(id) && !other.is_live() && other.record.state != State::completed),
            "job {} runs in a pack, and is {} in another", id, name_of(other.record.state));
  }
}

void Checker::check_ledger() {
  check_usage_blocks(ledger_);
  struct Truth {
    const Task* latest = nullptr;
    Count core_seconds = 0;
  };
  std::map<JobId, Truth> truths;
  for (const Task& task : scheduler_.tasks) {
    Truth& truth = truths[task.job.id];
    truth = {&task, truth.core_seconds + task.core_seconds()};
  }
  for (const Task& task : scheduler_.packed) truths[task.job.id] = {&task};
  truths.erase(0);
  std::set<JobId> missing = promises.printed;
  for (const auto& [id, truth] : truths) missing.insert(id);

  Query rows = ledger_.query(
      "SELECT id, state, settled, CASE state WHEN 'rejected' THEN recipe END,"
      " (SELECT sum(elapsed_s * cores) FROM attempt WHERE job = id AND submission NOT NULL) FROM job WHERE "
      "source = 'rq'");
  while (rows.next()) {
    const auto id = rows.get<JobId>();
    const auto state = rows.get<State>();
    const auto settled = rows.get<bool>();
    const auto spec = rows.get<std::string>();
    const auto core_seconds = rows.get<Count>();
    const auto [latest, true_core_seconds] = truths[id];
    missing.erase(id);
    require(settled ? core_seconds == true_core_seconds : core_seconds <= true_core_seconds,
            "job {} has {} core-seconds in the ledger, and {} in the scheduler", id, core_seconds,
            true_core_seconds);
    if (state == State::deferred) waited_.insert(id);
    if (is_final(state)) ended_.insert(id);
    if (!is_final(state) || (state == State::lost && scheduler_.conditions.lists_nothing)) continue;
    require(
        !waited_.contains(id) || (state != State::rejected && (state != State::lost || latest != nullptr)),
        "job {} had waited, and is {}", id, name_of(state));
    require(latest == nullptr || !latest->is_live(), "job {} is {} in the ledger, and the scheduler has it",
            id, name_of(state));
    // A retry that was never sent leaves the task of the attempt before it.
    const bool no_record =
        latest == nullptr || latest->forgotten || hit_a_limit(*latest) || promises.again.contains(id);
    const bool needs_no_record =
        state == State::cancelled || state == State::rejected || state == State::lost;
    require((no_record && needs_no_record) || (latest != nullptr && latest->record.state == state),
            "job {} is {} in the ledger, and the scheduler disagrees", id, name_of(state));
    // A command that names a folder may have found it missing.
    const JobSpec rejected = spec.empty() ? JobSpec{} : readable_spec(spec).value_or(JobSpec{});
    require(refused.contains(id) || !rejected.defer || rejected.directory.ends_with("/work"),
            "job {} could wait, and was thrown away", id);
  }
  std::erase_if(missing, [&](JobId id) {
    const Task* const latest = latest_task(id);
    return promises.prunable.contains(id) && (latest == nullptr || !latest->is_live());
  });
  require(missing.empty(), "job {} is not in the ledger", missing.empty() ? 0 : *missing.begin());
}

void Checker::check_spending(const Period& period, Instant now) const {
  const TimeRange range = period.around(now);
  std::map<std::string, double> difference;
  for (const auto& [labels, spent] : spending_since(ledger_, "test", period.text, range.since, now))
    difference[labels[0] + "/" + labels[2]] += spent.cores;
  scan_usage(ledger_, {}, range, now, {"queue", "account"}, [&](const UsageRow& row) {
    difference[fmt::format("{}/{}", row.labels[0], row.labels[1])] -=
        static_cast<double>(row.cores * apportion(row.elapsed.count(), row.started, row.ended, range));
  });
  scan_daily_totals(ledger_, {}, range, [&](const DailyTotal& total) {
    difference[total.queue + "/" + total.account] -= total.core_seconds * total.share_in(range);
  });
  for (const auto& [labels, seconds] : difference)
    require(std::abs(seconds) < 0.5, "the budget's total for {} is out by {} core-seconds", labels, seconds);
}

void Checker::check_all_ended(Instant now) const {
  for (const Job& job : live_jobs(ledger_, {}))
    require(false, "job {} never ends: it is {} ({})", job.id, name_of(job.state), describe(job.reason));
  Count reported = 0;
  scan_usage(ledger_, Selector{}.where("source", {"rq"}), {}, now, {},
             [&](const UsageRow& row) { reported += row.elapsed.count() * row.cores; });
  scan_daily_totals(ledger_, Selector{}.where("source", {"rq"}), {},
                    [&](const DailyTotal& total) { reported += std::llround(total.core_seconds); });
  Count billed = 0;
  for (const Task& task : scheduler_.tasks) billed += task.job.id != 0 ? task.core_seconds() : 0;
  require(reported == billed, "rq reports {} core-seconds, and the scheduler {}", reported, billed);
}

}  // namespace rq::simulator
