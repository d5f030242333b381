#include "rq/jobs/report.hpp"

#include <array>

namespace rq {
namespace {

Columns<Grant> grant_columns() {
  using enum ColumnKind;
  return {{"cores", count, "Cores per node", &Grant::cores},
          {"mem_bytes", bytes, "Memory per node", &Grant::mem},
          {"gpus", count, "GPUs per node", &Grant::gpus},
          {"nodes", count, "Nodes", &Grant::nodes},
          {"time_s", duration, "The time limit", &Grant::time}};
}

Columns<Job> size_columns(const std::string& prefix, const std::string& when) {
  Columns<Job> columns{{"queue", ColumnKind::text, "The queue", &Job::queue}};
  columns.append(grant_columns(), &Job::grant);
  columns["gpus"].in_text = columns["nodes"].in_text = false;
  for (Column& column : columns) {
    column.name = prefix + column.name;
    column.help += when;
  }
  return columns;
}

const char* update_status(const UpdateOutcome& outcome) {
  constexpr std::array names{"changed", "unchanged", "left_alone", "full", "no_fit", "refused", "unknown"};
  return names.at(static_cast<std::size_t>(outcome.kind));
}

}  // namespace

Columns<PlacementRow> placement_columns(bool batch) {
  using enum ColumnKind;
  using Row = PlacementRow;
  Columns<Row> columns{
      {"row", count, "The row of the batch, from 1", &Row::row, batch},
      {"key", text, "The job's key", &Row::key, false},
      {"status", status, "placed, full or no_fit", [](const Row& row) { return name_of(row.status); }},
      {"count", count, "How many identical jobs this row stands for", &Row::count},
      {"queue", text, "The queue that was chosen", &Row::queue}};
  columns.append(grant_columns(), &Row::grant);
  return columns.append({{"charge", real, "What an hour of one job costs", &Row::charge},
                         {"reasons", text, "Why it was not placed, or what was changed to place it",
                          [](const Row& row) -> Cell { return *row.reasons; }, batch}});
}

Columns<PlacementRow> live_placement_columns(bool batch) {
  using enum ColumnKind;
  return placement_columns(batch).append(
      {{"fits_now", count, "How many such jobs would start there at once", &PlacementRow::fits_now},
       {"fits_by_queue", text, "The same as QUEUE=N, for each queue that the job fits",
        &PlacementRow::fits_by_queue, false}});
}

Columns<Queue> queue_columns() {
  using enum ColumnKind;
  return {
      {"queue", text, "Its name in the profile", &Queue::name},
      {"partition", text, "The scheduler's name for it", &Queue::partition},
      {"enabled", text, "Whether jobs may go there", &Queue::enabled, false},
      {"priority", count, "Of the queues that fit, a higher one is preferred", &Queue::priority},
      {"max_cores", count, "Per node", [](const Queue& queue) { return queue.cores.max; }},
      {"max_mem_bytes", bytes, "Per node", [](const Queue& queue) { return queue.mem.max; }},
      {"max_gpus", count, "Per node", [](const Queue& queue) { return queue.gpus.max; }},
      {"max_nodes", count, "Per job", [](const Queue& queue) { return queue.nodes.max; }},
      {"max_time_s", duration, "The longest time limit", [](const Queue& queue) { return queue.time.max; }},
      {"max_disk_bytes", bytes, "Per node", [](const Queue& queue) { return queue.disk.max; }, false},
      {"mem_per_core_bytes", bytes,
       "A job that needs more memory than this for each core counts as using more cores",
       &Queue::mem_per_core},
      {"gpu_types", text, "The kinds of GPU", &Queue::gpu_types},
      {"tags", text, "For --require, --prefer and --reject", &Queue::tags},
      {"require", text, "Tags that a job must ask for", &Queue::require, false}};
}

Receipt receipt_for(const Job& job) { return {job.id, job.job_id, job.state}; }

Receipt receipt_for(const OutgoingJob& outgoing) {
  const Job& job = outgoing.job;
  Receipt receipt = receipt_for(job);
  if (!outgoing.has_job()) receipt.id.reset();
  if (job.id == 0) receipt.state.reset();
  PlacementRow& row = receipt.placement = {.row = outgoing.row, .key = job.key, .reasons = &outgoing.reasons};
  const bool waits_for_room =
      outgoing.decision == Decision::deferred && job.reason.kind == Reason::Kind::limit_full;
  row.status = outgoing.decision == Decision::no_fit                   ? Placed::no_fit
               : outgoing.decision == Decision::full || waits_for_room ? Placed::full
                                                                       : Placed::yes;
  if (row.status == Placed::yes && job.grant) row.set_grant(job.queue, *job.grant, job.footprint.charge);
  return receipt;
}

Columns<Receipt> job_id_columns() {
  using enum ColumnKind;
  return {{"id", count, "The ledger's id", &Receipt::id},
          {"job_id", text, "The scheduler's id", &Receipt::job_id},
          {"state", status, "The job's state in the ledger",
           [](const Receipt& receipt) { return receipt.state ? name_of(*receipt.state) : ""; }}};
}

Columns<Receipt> receipt_columns() {
  return job_id_columns().append(placement_columns(true), &Receipt::placement);
}

Columns<UpdateOutcome> update_columns() {
  using enum ColumnKind;
  Columns<UpdateOutcome> columns{
      {"id", count, "The ledger's id", [](const UpdateOutcome& outcome) { return outcome.before.id; }},
      {"job_id", text, "The scheduler's id",
       [](const UpdateOutcome& outcome) { return outcome.before.job_id; }},
      {"status", status, "changed, unchanged, left_alone, full, no_fit, refused or unknown", update_status}};
  columns.append(size_columns("old_", " before"), &UpdateOutcome::before);
  columns.append(size_columns("", " afterwards"), &UpdateOutcome::after);
  return columns.append({{"reasons", text, "Why it was not changed", &UpdateOutcome::reasons, false}});
}

}  // namespace rq
