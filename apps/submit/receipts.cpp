#include "submit/receipts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"

namespace rq::cli {
namespace {

// `id=$(rq-submit --parsable ...)` is a habit from sbatch.
bool wants_records(const OutputOptions& output) {
  return output.format == Format::json || output.format == Format::csv || !output.columns.empty();
}

std::string with_reasons(const std::string& headline, const Strings& reasons) {
  if (reasons.size() == 1) return headline + ": " + reasons.front();
  return reasons.empty() ? headline : headline + ":\n  " + join(reasons, "\n  ");
}

std::string remark_on_sending(const OutgoingJob& outgoing, bool alone, bool dry_run) {
  const Job& job = outgoing.job;
  if (outgoing.sent == SendStatus::accepted) {
    std::string text = fmt::format("{} to queue {}: {}", dry_run ? "would go" : "submitted", job.queue,
                                   describe(*job.grant));
    if (!outgoing.reasons.empty()) text += " (" + join(outgoing.reasons, "; ") + ")";
    return alone && !dry_run ? text + "; the scheduler's id is " + job.job_id : text;
  }
  if (outgoing.sent == SendStatus::refused) return with_reasons("the scheduler refused", outgoing.reasons);
  if (outgoing.sent == SendStatus::not_sent) return with_reasons("not submitted", outgoing.reasons);
  return with_reasons("it is not known whether the scheduler has it", outgoing.reasons) +
         "\nDo not submit it again: the next rq-watch looks for it";
}

std::string remark_on(const OutgoingJob& outgoing, bool alone, bool dry_run) {
  using enum Decision;
  switch (outgoing.decision) {
    case send: break;
    case existing:
      return fmt::format("not submitted again, since the key is taken ({}){}", name_of(outgoing.job.state),
                         is_final(outgoing.job.state) && outgoing.job.state != State::completed
                             ? "; to run such jobs once more, give their ids or key=KEY to rq-submit --again"
                             : "");
    case undecided:
    case deferred: return with_reasons("deferred, for rq-watch to send", outgoing.reasons);
    case cancelled: return with_reasons("cancelled", outgoing.reasons);
    case full:
      return with_reasons("not submitted, since a limit is full (--defer would wait for room)",
                          outgoing.reasons);
    case no_fit: return with_reasons("fits no queue", outgoing.reasons);
  }
  return remark_on_sending(outgoing, alone, dry_run);
}

// A here-document that no line of the text can end.
std::string here_document(std::string_view text) {
  std::string end = "RQ_END";
  while (contains(text, end)) end += '_';
  return fmt::format("<<'{0}'\n{1}{2}{0}\n", end, printable_lines(text), text.ends_with('\n') ? "" : "\n");
}

std::string remark_on(const UpdateOutcome& outcome, bool dry_run) {
  using enum UpdateOutcome::Kind;
  const std::string kept = outcome.kept.empty() ? "" : "; kept as given: " + join(outcome.kept, ", ");
  switch (outcome.kind) {
    case changed:
      // A dry run has a table for the details.
      return (dry_run ? "would change" : "changed: " + describe_change(outcome.before, outcome.after)) + kept;
    case unchanged: return "unchanged" + kept;
    case left_alone:
      return outcome.before.state == State::running || is_waiting(outcome.before.state)
                 ? "running or busy, so left alone"
                 : fmt::format("{}, so left alone", name_of(outcome.before.state));
    case full: return with_reasons("not changed, since a limit is full", outcome.reasons);
    case no_fit: return with_reasons("not changed, since it would fit no queue", outcome.reasons);
    case refused: return with_reasons("the scheduler did not change it", outcome.reasons);
    case unknown: break;
  }
  return with_reasons("could not be read back; the next rq-watch does that", outcome.reasons);
}

}  // namespace

void Commentary::add(const std::string& remark, JobId id) {
  constexpr std::size_t most_remarks = 20;
  const auto found = std::ranges::find(remarks_, remark, &Remark::text);
  if (found != remarks_.end()) {
    ++found->jobs;
  } else if (remarks_.size() < most_remarks) {
    remarks_.push_back({remark, id, 1});
  } else {
    ++unlisted_;
  }
}

void Commentary::print(Console& console) const {
  for (const Remark& remark : remarks_) {
    const std::string subject = remark.jobs == 1 && remark.first != 0 ? fmt::format("job {}: ", remark.first)
                                : remark.jobs == 1 && remarks_.size() == 1
                                    ? ""
                                    : counted(remark.jobs, "job") + ": ";
    console.note(subject + remark.text);
  }
  if (unlisted_ > 0)
    console.note(fmt::format("and {} more; --json tells of each", counted(unlisted_, "job")));
}

Receipts::Receipts(Console& console, const OutputOptions& output, Options options)
    : console_(console), options_(options) {
  if (wants_records(output)) table_.emplace(receipt_columns(), output, console);
}

void Receipts::add(const OutgoingJob& outgoing) {
  Receipt receipt = receipt_for(outgoing);
  if (options_.dry_run && outgoing.job.id >= options_.first_made_up)
    receipt = {.placement = receipt.placement};
  const Exit status = outgoing.exit_status();
  if (status_ == Exit::done) status_ = status;
  std::string remark = remark_on(outgoing, !options_.several, options_.dry_run);
  if (options_.batch && status == Exit::no_fit) remark = fmt::format("row {} {}", outgoing.row, remark);
  (status == Exit::done ? commentary_ : complaints_).add(remark, receipt.id.value_or(0));
  if (table_) {
    table_->add(receipt);
  } else if (!options_.dry_run && (receipt.id || options_.several)) {
    console_.print_line(receipt.id ? std::to_string(*receipt.id) : "-");
  }
}

void Receipts::preview(const Invocation& call) {
  if (table_) return;
  for (const auto& [path, text] : call.files) {
    const bool is_private = path.filename().string().starts_with("environment");
    console_.print(is_private ? fmt::format("# {} gets your environment\n", shell_quote(path.string()))
                              : fmt::format("cat >{} {}", shell_quote(path.string()), here_document(text)));
  }
  console_.print(shell_join(call.argv) + (call.input.empty() ? "\n" : " " + here_document(call.input)));
}

Exit Receipts::finish() {
  if (table_) table_->finish();
  commentary_.print(console_);
  complaints_.print(console_);
  return status_;
}

Exit print_updates(const std::vector<UpdateOutcome>& outcomes, bool dry_run, const OutputOptions& output,
                   Console& console) {
  std::optional<Table<UpdateOutcome>> table;
  if (dry_run || wants_records(output)) table.emplace(update_columns(), output, console);
  Commentary commentary;
  Exit status = Exit::done;
  for (const UpdateOutcome& outcome : outcomes) {
    if (status == Exit::done) status = outcome.exit_status();
    commentary.add(remark_on(outcome, dry_run), outcome.before.id);
    if (table) {
      table->add(outcome);
    } else if (outcome.kind == UpdateOutcome::Kind::changed) {
      console.print_line(std::to_string(outcome.before.id));
    }
  }
  if (table) table->finish();
  commentary.print(console);
  if (outcomes.empty()) console.note("no unfinished job matches");
  return status;
}

void print_cancellations(const std::vector<Job>& jobs, bool dry_run, const OutputOptions& output,
                         Console& console) {
  std::optional<Table<Receipt>> table;
  if (wants_records(output)) table.emplace(job_id_columns(), output, console);
  Commentary commentary;
  for (const Job& job : jobs) {
    if (table) table->add(receipt_for(job));
    if (!table) console.print_line(std::to_string(job.id));
    commentary.add(dry_run ? fmt::format("{}, and would be cancelled", name_of(job.state))
                   : job.state == State::cancelled ? "cancelled"
                   : is_final(job.state)           ? fmt::format("had ended already ({})", name_of(job.state))
                                                   : "being cancelled",
                   job.id);
  }
  if (table) table->finish();
  commentary.print(console);
  if (jobs.empty()) console.note("no unfinished job matches");
}

}  // namespace rq::cli
