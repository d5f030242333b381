// The columns in which plans, submissions and updates are listed.
#pragma once

#include <optional>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/match.hpp"
#include "rq/jobs/update/update.hpp"
#include "rq/table/columns.hpp"

namespace rq {

Columns<PlacementRow> placement_columns(bool batch);
/// Those, and what would start now.
Columns<PlacementRow> live_placement_columns(bool batch);
Columns<Queue> queue_columns();

/// What is said of a job that was submitted or cancelled. It refers to the job.
struct Receipt {
  std::optional<JobId> id;
  std::string_view job_id;
  std::optional<State> state;
  PlacementRow placement;
};

Receipt receipt_for(const Job& job);
Receipt receipt_for(const OutgoingJob& outgoing);

/// id, job_id and state.
Columns<Receipt> job_id_columns();
/// Those, and the placement.
Columns<Receipt> receipt_columns();

Columns<UpdateOutcome> update_columns();

}  // namespace rq
