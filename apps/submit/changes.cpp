#include "changes.hpp"

#include <fmt/format.h>

#include "commentary.hpp"
#include "rq/jobs/endings.hpp"
#include "rq/jobs/report.hpp"
#include "rq/ledger/jobs.hpp"

namespace rq::cli {
namespace {

std::string remark_on(const UpdateOutcome& outcome, bool dry_run) {
  using enum UpdateOutcome::Kind;
  const std::string kept = outcome.kept.empty() ? "" : "; kept as given: " + join(outcome.kept, ", ");
  switch (outcome.kind) {
    case changed:
      return (dry_run ? "would change: " : "changed: ") + describe_change(outcome) + kept +
             (outcome.impossible.empty() ? "" : "; but " + outcome.reasons.back());
    case unchanged: return "unchanged" + kept;
    case left_alone:
      return outcome.before.state == State::running || is_waiting(outcome.before.state)
                 ? "running, or busy with another change, so left alone"
                 : fmt::format("{}, so left alone", name_of(outcome.before.state));
    case full: return with_reasons("not changed, since a limit is full", outcome.reasons);
    case no_fit: return with_reasons("not changed, since it would fit no queue", outcome.reasons);
    case refused: return with_reasons("the scheduler did not change it", outcome.reasons);
    case unknown: break;
  }
  return with_reasons("it is not known whether the change was made; the next rq-watch finds out",
                      outcome.reasons);
}

std::string remark_on(const HoldOutcome& outcome, bool held, bool dry_run) {
  using enum HoldOutcome::Kind;
  const std::string done = held ? "held" : "released";
  switch (outcome.kind) {
    case changed:
      return (dry_run ? "would be " : "") + done +
             (!held && outcome.job.state == State::deferred ? ", for rq-watch to send" : "");
    case unchanged: return held ? "on hold already" : "not on hold";
    case left_alone:
      if (outcome.job.cancel_requested && !is_final(outcome.job.state))
        return "being cancelled, so left alone";
      return fmt::format("{}, so left alone", name_of(outcome.job.state));
    case noted:
      return fmt::format("will be {} by the next rq-watch, since the scheduler does not list it yet", done);
    case refused: break;
  }
  return fmt::format("the scheduler has not {} it{}", done,
                     outcome.complaint.empty() ? "" : ": " + one_line(outcome.complaint));
}

// Prints ids or records, and names each job with both its ids if there are only a few.
class ChangedJobs {
 public:
  ChangedJobs(std::size_t jobs, const OutputOptions& output, Console& console)
      : console_(console), are_few_(jobs <= 10) {
    if (wants_records(output)) table_.emplace(job_id_columns(), output, console);
  }

  void add(const Job& job, const std::string& remark, bool is_changed = true) {
    if (table_) table_->add(receipt_for(job));
    if (!table_ && is_changed) console_.print_line(std::to_string(job.id));
    const std::string subject =
        job_title(job) + (job.job_id.empty() ? "" : ", the scheduler's " + job.job_id);
    are_few_ ? lines_.push_back(subject + ": " + remark) : commentary_.add(remark, subject);
  }

  void finish() {
    if (table_) table_->finish();
    for (const std::string& line : lines_) console_.note(line);
    commentary_.print(console_);
  }

 private:
  Console& console_;
  bool are_few_;
  std::optional<Table<Receipt>> table_;
  Strings lines_;
  Commentary commentary_;
};

}  // namespace

Exit print_updates(const std::vector<UpdateOutcome>& outcomes, bool dry_run, const OutputOptions& output,
                   Console& console) {
  std::optional<Table<UpdateOutcome>> table;
  if (dry_run || wants_records(output)) table.emplace(update_columns(), output, console);
  Commentary commentary;
  Exit status = Exit::done;
  for (const UpdateOutcome& outcome : outcomes) {
    if (status == Exit::done) status = outcome.exit_status();
    commentary.add(remark_on(outcome, dry_run), fmt::format("job {}", outcome.before.id));
    if (table) {
      table->add(outcome);
    } else if (outcome.kind == UpdateOutcome::Kind::changed) {
      console.print_line(std::to_string(outcome.before.id));
    }
  }
  if (table) table->finish();
  commentary.print(console);
  return status;
}

Exit print_holds(const std::vector<HoldOutcome>& outcomes, bool held, bool dry_run,
                 const OutputOptions& output, Console& console) {
  ChangedJobs printed(outcomes.size(), output, console);
  Exit status = Exit::done;
  for (const HoldOutcome& outcome : outcomes) {
    using enum HoldOutcome::Kind;
    printed.add(outcome.job, remark_on(outcome, held, dry_run),
                outcome.kind == changed || outcome.kind == noted);
    if (outcome.kind == refused) status = Exit::refused;
  }
  printed.finish();
  return status;
}

void print_cancellations(const std::vector<Job>& jobs, bool dry_run, const OutputOptions& output,
                         Console& console) {
  ChangedJobs printed(jobs.size(), output, console);
  for (const Job& job : jobs) {
    printed.add(job, dry_run ? fmt::format("{}, and would be cancelled", name_of(job.state))
                     : job.state == State::cancelled ? "cancelled"
                     : is_final(job.state) ? fmt::format("had ended already ({})", name_of(job.state))
                                           : "being cancelled");
  }
  printed.finish();
}

void note_none_unfinished(const Site& site, const Selector& selector, Console& console) {
  console.note(has_selected_job(site.ledger(), selector) ? "no unfinished job matches" : "no job matches");
}

}  // namespace rq::cli
