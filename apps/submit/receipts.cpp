#include "rq/jobs/receipts.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/shell.hpp"
#include "rq/jobs/placements.hpp"

namespace rq {
namespace {

// `id=$(rq-submit --parsable ...)` is a habit from sbatch.
bool wants_records(const OutputOptions& output) {
  return output.format == Format::json || output.format == Format::csv || !output.columns.empty();
}

std::string with_reasons(const std::string& headline, const Strings& reasons) {
  if (reasons.size() == 1) return headline + ": " + reasons.front();
  return reasons.empty() ? headline : headline + ":\n  " + join(reasons, "\n  ");
}

std::string remark_on(const Outcome& outcome, bool alone, bool dry_run) {
  using enum Outcome::Kind;
  const Job& job = outcome.job;
  switch (outcome.kind) {
    case submitted: {
      std::string text = fmt::format("{} to queue {}: {}", dry_run ? "would go" : "submitted", job.queue,
                                     describe(*job.grant));
      if (!outcome.reasons.empty()) text += " (" + join(outcome.reasons, "; ") + ")";
      return alone && !dry_run ? text + "; the scheduler's id is " + job.job_id : text;
    }
    case existing: return fmt::format("not submitted again, since the key is taken ({})", name_of(job.state));
    case deferred: return with_reasons("deferred, for rq-watch to send", outcome.reasons);
    case cancelled: return with_reasons("cancelled", outcome.reasons);
    case full:
      return with_reasons("not submitted, since a limit is full (--defer would wait for room)",
                          outcome.reasons);
    case no_fit: return with_reasons("fits no queue", outcome.reasons);
    case refused: return with_reasons("the scheduler refused", outcome.reasons);
    case not_sent: return with_reasons("not submitted", outcome.reasons);
    case unknown: break;
  }
  return with_reasons("it is not known whether the scheduler has it", outcome.reasons) +
         "\nDo not submit it again: the next rq-watch looks for it";
}

// A here-document that no line of the text can end.
std::string here_document(std::string_view text) {
  std::string end = "RQ_END";
  while (contains(text, end)) end += '_';
  return fmt::format("<<'{0}'\n{1}{2}{0}\n", end, printable_lines(text), text.ends_with('\n') ? "" : "\n");
}

const char* name_of(UpdateOutcome::Kind kind) {
  constexpr std::array names{"changed", "unchanged", "left_alone", "full", "no_fit", "refused", "unknown"};
  return names.at(static_cast<std::size_t>(kind));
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

std::vector<Column> receipt_columns() {
  std::vector<Column> columns{{"id", ColumnKind::count, "The ledger's id"},
                              {"job_id", ColumnKind::text, "The scheduler's id"},
                              {"state", ColumnKind::status, "The job's state in the ledger"}};
  for (Column& column : placement_columns(true)) columns.push_back(std::move(column));
  return columns;
}

Receipts::Receipts(Console& console, const OutputOptions& output, Options options)
    : console_(console), options_(options) {
  if (wants_records(output)) table_.emplace(receipt_columns(), output, console);
}

void Receipts::add(const Outcome& outcome, Count row) {
  const Job& job = outcome.job;
  const bool has_id = outcome.has_job() && (!options_.dry_run || outcome.kind == Outcome::Kind::existing);
  const Exit status = outcome.exit_status();
  if (status_ == Exit::done) status_ = status;
  std::string remark = remark_on(outcome, !options_.several, options_.dry_run);
  if (options_.batch && status == Exit::no_fit) remark = fmt::format("row {} {}", row, remark);
  (status == Exit::done ? commentary_ : complaints_).add(remark, has_id ? job.id : 0);
  if (table_) {
    const bool held_back = outcome.kind == Outcome::Kind::deferred && job.reason == waits_for_room;
    const Placed placed = status == Exit::no_fit              ? Placed::no_fit
                          : status == Exit::full || held_back ? Placed::full
                                                              : Placed::yes;
    const bool in_ledger = job.id != 0 && (has_id || !options_.dry_run);
    std::vector<Cell> cells{has_id ? Cell(job.id) : Cell(), job.job_id, in_ledger ? name_of(job.state) : ""};
    const auto rest = placement_cells({row, job.key}, placed, job.queue,
                                      placed == Placed::yes && job.grant ? &*job.grant : nullptr,
                                      job.footprint.charge, outcome.reasons);
    cells.insert(cells.end(), rest.begin(), rest.end());
    table_->add(cells);
  } else if (!options_.dry_run && (has_id || options_.several)) {
    console_.print_line(has_id ? std::to_string(job.id) : "-");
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

std::vector<Column> update_columns() {
  using enum ColumnKind;
  std::vector<Column> columns{
      {"id", count, "The ledger's id"},
      {"job_id", text, "The scheduler's id"},
      {"status", status, "changed, unchanged, left_alone, full, no_fit, refused or unknown"}};
  for (const std::string prefix : {"old_", ""}) {
    const std::string when = prefix.empty() ? " afterwards" : " before";
    columns.insert(columns.end(), {{prefix + "queue", text, "The queue" + when},
                                   {prefix + "cores", count, "Cores per node" + when},
                                   {prefix + "mem_bytes", bytes, "Memory per node" + when},
                                   {prefix + "gpus", count, "GPUs per node" + when, false},
                                   {prefix + "nodes", count, "Nodes" + when, false},
                                   {prefix + "time_s", duration, "The time limit" + when}});
  }
  columns.push_back({"reasons", text, "Why it was not changed", false});
  return columns;
}

Exit print_updates(const std::vector<UpdateOutcome>& outcomes, bool dry_run, const OutputOptions& output,
                   Console& console) {
  std::optional<Table> table;
  if (dry_run || wants_records(output)) table.emplace(update_columns(), output, console);
  Commentary commentary;
  Exit status = Exit::done;
  for (const UpdateOutcome& outcome : outcomes) {
    if (status == Exit::done) status = outcome.exit_status();
    commentary.add(remark_on(outcome, dry_run), outcome.before.id);
    if (!table) {
      if (outcome.kind == UpdateOutcome::Kind::changed) console.print_line(std::to_string(outcome.before.id));
      continue;
    }
    std::vector<Cell> cells{outcome.before.id, outcome.before.job_id, name_of(outcome.kind)};
    for (const Job* job : {&outcome.before, &outcome.after}) {
      const std::optional<Grant>& grant = job->grant;
      cells.emplace_back(job->queue);
      if (grant)
        cells.insert(cells.end(), {grant->cores, grant->mem, grant->gpus, grant->nodes, grant->time});
      if (!grant) cells.resize(cells.size() + 5);
    }
    cells.emplace_back(outcome.reasons);
    table->add(cells);
  }
  if (table) table->finish();
  commentary.print(console);
  if (outcomes.empty()) console.note("no unfinished job matches");
  return status;
}

void print_cancellations(const std::vector<Job>& jobs, bool dry_run, const OutputOptions& output,
                         Console& console) {
  std::vector<Column> columns = receipt_columns();
  columns.resize(3);
  std::optional<Table> table;
  if (wants_records(output)) table.emplace(columns, output, console);
  Commentary commentary;
  for (const Job& job : jobs) {
    if (table) table->add({job.id, job.job_id, name_of(job.state)});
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

}  // namespace rq
