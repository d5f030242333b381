#include "rq/scheduler/slurm/status/accounting.hpp"

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"

namespace rq::slurm {
namespace {

// "7", "7+1", "7_1" or "7_[2-9%3]".
bool is_job_id(std::string_view id) {
  const auto [number, index] = split_once(id, contains(id, "+") ? '+' : '_');
  return all_digits(number) && (number.size() == id.size() || to_count(index) || index.starts_with('['));
}

// The job and the step of "7.batch". The dots that end a cut range of tasks start no step.
std::pair<std::string_view, std::string_view> split_step(std::string_view id) {
  if (contains(id, "[") || id.ends_with('.')) return {id, {}};
  return split_once(id, '.');
}

bool may_run_again(const Observation& job) {
  return !is_final(job.state) || (!job.runs.empty() && job.runs.back().interrupted);
}

// A requeue gives a job a new submission time, at the end of its run. Much later, the id is another job's.
bool continues(const Observation& earlier, const Observation& later) {
  if (token_decides(earlier) && token_decides(later) && earlier.token != later.token) return false;
  const auto end = earlier.last_end();
  return earlier.user == later.user && (!end || !later.submitted || *later.submitted <= *end + 1h);
}

void join_records(Observation& job, Observation&& later) {
  std::vector<Run> runs = std::move(job.runs);
  for (const Run& run : later.runs) {
    // The same run again, as where two dumps overlap.
    if (!runs.empty() && runs.back().started == run.started && (!runs.back().ended || runs.back() == run)) {
      runs.pop_back();
    }
    runs.push_back(run);
  }
  const std::size_t over = runs.size() - later.runs.size();
  for (std::size_t at = 0; at < over; ++at) {
    runs[at].state = State::pending;
    if (!runs[at].ended) runs[at].ended = runs[at].started + runs[at].elapsed;
  }
  later.runs = std::move(runs);
  if (later.token.empty()) later.token = std::move(job.token);
  if (job.submitted) later.submitted = job.submitted;
  if (job.eligible) later.eligible = job.eligible;
  job = std::move(later);
}

}  // namespace

void JobAssembler::add(const AccountingRow& row, std::size_t line) {
  const auto [job, step] = split_step(row.id());
  if (step.empty()) {
    close_record();
    record_line_ = line;
  } else if (!record_ && job == bad_job_) {
    return;
  }
  try {
    add_checked(row);
  } catch (const InputError& error) {
    if (step.empty()) bad_job_ = job;
    sink_.bad_row(line, error.what());
  }
}

void JobAssembler::add_checked(const AccountingRow& row) {
  const auto [job, step] = split_step(row.id());
  if (record_ && record_->id() == job) return record_->add_step(row, instants_);
  if (!is_job_id(job)) throw InputError(in_quotes(row.id()) + " is not a job id");
  if (!step.empty())
    throw InputError(fmt::format("the step {} does not follow its job's row", in_quotes(row.id())));
  record_.emplace(row, instants_);
}

void JobAssembler::close_record() {
  if (!record_) return;
  Observation job = std::move(*record_).finish();
  record_.reset();
  if (contains(job.job_id, "[")) {
    task_rows_.emplace_back(std::move(job), record_line_);
  } else {
    keep(std::move(job));
  }
}

void JobAssembler::keep(Observation&& job) {
  const auto found = kept_by_id_.find(job.job_id);
  if (found != kept_by_id_.end()) {
    Observation& known = kept_[found->second];
    const bool same_second = job.submitted == known.submitted;
    if (same_second ? may_run_again(job) && !may_run_again(known) : job.submitted < known.submitted) {
      std::swap(job, known);
    }
    if (continues(known, job)) return join_records(known, std::move(job));
  } else if (memory_ == Memory::streaming && !may_run_again(job)) {
    return sink_.job(std::move(job));
  }
  kept_by_id_[job.job_id] = kept_.size();
  kept_.push_back(std::move(job));
}

void JobAssembler::expand_tasks(const Observation& tasks, std::size_t line) {
  std::string_view list = split_once(tasks.job_id, '[').second;
  const bool cut = !list.ends_with(']') || contains(list, "...");
  if (cut) {
    sink_.bad_row(line,
                  fmt::format("the task list {} is cut short, so some tasks that never started are left out; "
                              "run sacct with SLURM_BITSTR_LEN=0",
                              in_quotes(tasks.job_id)));
    if (!contains(list, ",")) return;
  }
  list = list.substr(0, cut ? list.rfind(',') : list.find_first_of("%]"));
  Array array;
  try {
    array = parse_array(list);
  } catch (const InputError& error) {
    return sink_.bad_row(line, error.what());
  }
  for (const Count index : array.indices) {
    Observation task = tasks;
    task.index = index;
    task.job_id = task_id(task.base_id, index);
    // A task's own row is newer than the one that it was split from.
    if (!kept_by_id_.contains(task.job_id)) sink_.job(std::move(task));
  }
}

void JobAssembler::finish() {
  close_record();
  for (Observation& job : kept_) sink_.job(std::move(job));
  for (const auto& [tasks, line] : task_rows_) expand_tasks(tasks, line);
}

std::string accounting_fields(bool with_command_line) {
  return std::string(
             "JobID,State,ExitCode,Reason,Submit,Eligible,Start,End,ElapsedRaw,Timelimit,AllocCPUS,AllocTRES,"
             "ReqTRES,NTasks,TotalCPU,TRESUsageInTot,TRESUsageInMax,MaxRSS,User,Account,Partition,JobName,"
             "Comment,JobIDRaw,NodeList") +
         (with_command_line ? ",SubmitLine" : "");
}

void read_accounting(std::string_view output, std::string_view fields, std::string_view separator,
                     const HistorySink& sink) {
  std::vector<Column> columns;
  for (const std::string_view name : split(fields, ',')) columns.push_back(column_named(name));
  JobAssembler assembler(sink, JobAssembler::Memory::keep_all);
  AccountingRow row;
  std::size_t number = 0;
  for_each_record(output, separator, columns.size(), [&](Fields cells) {
    for (std::size_t at = 0; at < columns.size(); ++at) row.set(columns[at], cells[at]);
    assembler.add(row, ++number);
  });
  assembler.finish();
}

}  // namespace rq::slurm
