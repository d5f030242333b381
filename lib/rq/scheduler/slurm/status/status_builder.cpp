#include "rq/scheduler/slurm/status/status_builder.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "rq/os/clock.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

// Gives a listed job that was requeued the runs that only accounting remembers.
void add_earlier_runs(ListedJob& listed, const Observation& recorded) {
  Observation& job = listed.job;
  if (job.all_runs) return;
  const std::optional<Run> current = job.runs.empty() || job.runs.back().state == State::pending
                                         ? std::nullopt
                                         : std::optional{job.runs.back()};
  job.runs.clear();
  for (Run run : recorded.runs) {
    if (!run.ended || (current && run.started >= current->started && run.state != State::pending)) continue;
    run.state = State::pending;
    job.runs.push_back(run);
  }
  job.all_runs = std::ssize(job.runs) >= listed.restarts;
  if (current) job.runs.push_back(*current);
  if (recorded.submitted) job.submitted = recorded.submitted;
}

// Whether accounting has caught up with the end that squeue shows.
bool records_the_end(const Observation& recorded, const Observation& listed) {
  if (!is_final(recorded.state)) return false;
  if (listed.runs.empty() || listed.runs.back().state == State::pending)
    return recorded.ended || listed.all_runs;
  return !recorded.runs.empty() && recorded.runs.back().started >= listed.runs.back().started;
}

// sacct keeps the request from before Slurm added CPUs to it, and the reason for which the job last waited.
void drop_stale_details(Observation& job) {
  job.held.cores =
      job.runs.empty() ? std::nullopt : per_node(job.runs.back().cores, job.held.nodes.value_or(1));
  const bool explains_end =
      job.reason == launch_failure_reason || (!job.runs.empty() && job.runs.back().interrupted);
  if (!is_waiting(job.state) && !explains_end) job.reason.clear();
}

bool lacks_usage(const ListedJob& listed) {
  return is_final(listed.job.state) ? !listed.job.settled : !listed.job.all_runs;
}

bool changed_lately(const Observation& job) {
  return is_final(job.state) && job.last_end() > os::now() - 10s;
}

}  // namespace

std::string number_of(std::string_view job_id) {
  return std::string(job_id.substr(0, job_id.find_first_of("_+")));
}

StatusBuilder::StatusBuilder(const StatusQuery& query, std::vector<ListedJob> listed)
    : query_(query), jobs_(std::move(listed)) {
  for (const JobRef& job : query.jobs) {
    if (!job.job_id.empty()) known_.emplace(job.job_id, &job);
    if (job.job_id.empty() && !job.token.empty()) sought_.emplace(job.token, &job);
  }
  std::erase_if(jobs_, [&](const ListedJob& job) { return is_impostor(job.job); });
  drop_emptied_arrays();
  for (std::size_t at = 0; at < jobs_.size(); ++at) positions_.emplace(jobs_[at].job.job_id, at);
  listed_count_ = jobs_.size();
}

StatusBuilder::Questions StatusBuilder::open_questions() const {
  Questions questions;
  std::set<std::string> numbers;
  std::set<std::string> tasks;
  const auto ask = [&](const std::string& id, const ListedJob* listed, Instant submitted) {
    // A task that never started has no record of its own.
    const bool has_own_record = listed != nullptr && listed->job.index && !listed->job.runs.empty();
    has_own_record ? tasks.insert(id) : numbers.insert(number_of(id));
    questions.since = std::min(questions.since, submitted);
    if (listed != nullptr) questions.fresh |= changed_lately(listed->job);
  };
  for (const JobRef& job : query_.jobs) {
    const ListedJob* listed = find(job.job_id);
    if (!job.job_id.empty() && (listed == nullptr || lacks_usage(*listed)))
      ask(job.job_id, listed, job.submitted);
  }
  std::map<std::string_view, std::size_t> sightings;
  for (const ListedJob& listed : jobs_) {
    const auto sought = sought_.find(listed.job.token);
    if (sought == sought_.end()) continue;
    ++sightings[sought->first];
    if (lacks_usage(listed)) ask(listed.job.job_id, &listed, sought->second->submitted);
  }
  for (const auto& [token, job] : sought_) {
    if (sightings[token] > 0 && (!job->index || sightings[token] >= sought_.count(token))) continue;
    questions.by_token = true;
    questions.since = std::min(questions.since, job->submitted);
  }
  for (const std::string& task : tasks) {
    if (tasks.size() > most_ids_in_a_query / 10) numbers.insert(number_of(task));
    if (!numbers.contains(number_of(task))) questions.ids.push_back(task);
  }
  questions.ids.insert(questions.ids.end(), numbers.begin(), numbers.end());
  return questions;
}

void StatusBuilder::add_record(Observation&& recorded) {
  if (recorded.runs.empty() || recorded.index)
    recorded_by_base_id_.insert_or_assign(recorded.base_id, recorded);
  const bool wanted = known_.contains(recorded.job_id) || sought_.contains(recorded.token) ||
                      find(recorded.job_id) != nullptr;
  if (!wanted || is_impostor(recorded)) return;
  drop_stale_details(recorded);
  const auto [position, is_new] = positions_.try_emplace(recorded.job_id, jobs_.size());
  if (is_new) jobs_.emplace_back();
  ListedJob& listed = jobs_[position->second];
  if (position->second >= listed_count_) {
    listed.job = std::move(recorded);
  } else if (is_final(listed.job.state) && records_the_end(recorded, listed.job)) {
    if (recorded.token.empty()) recorded.token = listed.job.token;
    recorded.name = listed.job.name;
    recorded.held = listed.job.held;
    if (recorded.reason.empty()) recorded.reason = listed.job.reason;
    listed.job = std::move(recorded);
  } else {
    add_earlier_runs(listed, recorded);
  }
}

void StatusBuilder::doubt(const std::string& why) {
  status_.complete = false;
  status_.warning = why;
}

Status StatusBuilder::finish(bool has_accounting) && {
  if (has_accounting && status_.complete) add_erased_tasks();
  status_.jobs.reserve(jobs_.size());
  for (ListedJob& listed : jobs_) {
    if (!has_accounting) listed.job.settled = is_final(listed.job.state);
    status_.jobs.push_back(std::move(listed.job));
  }
  return std::move(status_);
}

const ListedJob* StatusBuilder::find(const std::string& id) const {
  const auto found = positions_.find(id);
  return found == positions_.end() ? nullptr : &jobs_[found->second];
}

// An array whose waiting tasks were all cancelled by index stays listed, looking like a plain job.
void StatusBuilder::drop_emptied_arrays() {
  std::set<std::string, std::less<>> arrays;
  for (const JobRef& job : query_.jobs) {
    if (contains(job.job_id, "_")) arrays.insert(number_of(job.job_id));
  }
  for (const ListedJob& listed : jobs_) {
    if (listed.job.index) arrays.insert(listed.job.base_id);
  }
  std::erase_if(jobs_, [&](const ListedJob& listed) {
    return listed.job.state == State::cancelled && arrays.contains(listed.job.job_id) &&
           !known_.contains(listed.job.job_id);
  });
}

// A waiting task that is cancelled by its index is only struck from its array's list, and leaves no record.
void StatusBuilder::add_erased_tasks() {
  for (const JobRef& job : query_.jobs) {
    const auto [base_id, index] = split_once(job.job_id, '_');
    if (index.empty() || find(job.job_id) != nullptr) continue;
    const auto array = recorded_by_base_id_.find(std::string(base_id));
    if (array == recorded_by_base_id_.end() || !is_same_submission(job, array->second)) continue;
    const Observation& sibling = array->second;
    jobs_.push_back({{.token = sibling.token,
                      .base_id = sibling.base_id,
                      .job_id = job.job_id,
                      .index = to_count(index),
                      .state = State::cancelled,
                      .name = sibling.name,
                      .user = sibling.user,
                      .account = sibling.account,
                      .submitted = job.submitted,
                      .ended = sibling.index ? std::nullopt : sibling.ended,
                      .all_runs = true,
                      .settled = true}});
  }
}

bool StatusBuilder::is_impostor(const Observation& seen) const {
  const auto [first, last] = known_.equal_range(seen.job_id);
  return first != last && !sought_.contains(seen.token) &&
         std::none_of(first, last, [&](const auto& entry) { return is_same_job(*entry.second, seen); });
}

}  // namespace rq::slurm
