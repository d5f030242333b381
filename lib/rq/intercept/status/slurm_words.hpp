// Single values, written as Slurm's commands write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rq/intercept/status/shown_jobs.hpp"

namespace rq {

struct SlurmState {
  std::string_view code;
  std::string_view name;
};
/// A job that waits is pending wherever it waits, and a lost one is taken for a node's failure.
SlurmState slurm_state_of(State state);
/// For any state that Slurm has, by its code or name in either case.
std::optional<std::string_view> long_state_name(std::string_view state);

/// One word for why it waits or how it failed, or "None".
std::string slurm_reason_of(const ShownJob& job);

/// squeue writes "5:00", "1:05:00" or "1-01:05:00". sacct is `padded`, and always has the hours.
std::string slurm_duration(Seconds duration, bool padded);
/// Throws NotUnderstood where SLURM_TIME_FORMAT asks for another form.
std::string slurm_instant(std::optional<Instant> instant, const char* unknown);
/// "300M" or "4G".
std::string slurm_size(Bytes bytes);

}  // namespace rq
