#include "submit/receipts.hpp"

#include <fmt/format.h>

#include "rq/base/shell.hpp"

namespace rq::cli {
namespace {

std::string remark_on_sending(const OutgoingJob& outgoing, bool alone, bool dry_run) {
  const Job& job = outgoing.job;
  if (outgoing.sent == SendStatus::accepted) {
    std::string text = fmt::format("{} to queue {}: {}", dry_run ? "would go" : "submitted", job.queue,
                                   describe(*job.grant));
    if (outgoing.goes_held) text += ", on hold";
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
    case packed:
      return fmt::format("{} packed, for queue {}: {}", dry_run ? "would be" : "submitted",
                         outgoing.job.queue, describe(*outgoing.job.grant));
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

}  // namespace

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
  (status == Exit::done ? commentary_ : complaints_)
      .add(remark, receipt.id ? fmt::format("job {}", *receipt.id) : "");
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

std::string remark_on_alone(const OutgoingJob& outgoing) { return remark_on(outgoing, true, false); }

std::string remark_on_interactive(const OutgoingJob& outgoing) {
  const Job& job = outgoing.job;
  if (outgoing.decision == Decision::full)
    return with_reasons("not started, since a limit is full", outgoing.reasons);
  if (!outgoing.was(SendStatus::reserved)) return remark_on_alone(outgoing);
  return fmt::format("job {}: starts on this terminal when queue {} has room: {}{}", job.id, job.queue,
                     describe(*job.grant),
                     outgoing.reasons.empty() ? "" : " (" + join(outgoing.reasons, "; ") + ")");
}

}  // namespace rq::cli
