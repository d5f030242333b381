// The ids that rq's own sbatch prints. They may reach the real commands, so no real job may have one.
#pragma once

#include "rq/model/job.hpp"

namespace rq {

/// Slurm's ids end at 67,108,863 outside a federation, and some callers keep an id in 31 bits.
inline constexpr JobId shown_id_offset = 2'000'000'000;

constexpr JobId shown_id_of(JobId ledger_id) { return ledger_id + shown_id_offset; }
constexpr bool is_shown_id(JobId id) { return id > shown_id_offset && id < (JobId{1} << 31); }
/// A ledger id stays as it is.
constexpr JobId ledger_id_of(JobId id) { return is_shown_id(id) ? id - shown_id_offset : id; }

}  // namespace rq
