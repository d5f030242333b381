// Asks squeue and sacct about jobs, and reconciles their answers.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/scheduler.hpp"
#include "rq/scheduler/slurm/status/listing.hpp"
#include "rq/scheduler/slurm/status/status_builder.hpp"

namespace rq::slurm {

inline Strings cluster_variables() { return {"SLURM_CONF", "SLURM_CONF_SERVER"}; }

class Tracker {
 public:
  Tracker(const SchedulerCommands& commands, const SchedulerSetup& setup)
      : commands_(commands), setup_(setup) {}

  /// See Scheduler.
  Status observe(const StatusQuery& query);
  void read_history(const HistoryQuery& query, const HistorySink& sink);
  bool forgets_jobs() const;

  /// The user's jobs that the controller holds. It may list more than `jobs`, and with `all` it lists every
  /// one.
  std::vector<ListedJob> list(std::span<const JobRef> jobs, bool all = false) const;
  /// Those of `jobs` that are in a wanted state now, and whose id has not passed to another job.
  std::vector<JobRef> confirmed(std::span<const JobRef> jobs, bool (*wanted)(State));

 private:
  /// As list(). Where a job has the id of one of `jobs` but no token, this also finds out whether it is rq's.
  std::vector<ListedJob> list_identified(std::span<const JobRef> jobs, bool all = false);
  /// Throws UnreachableError for text with no record in it, unless `argv` prints its header when asked to.
  void require_real_listing(Strings argv, std::string_view output, std::string_view separator) const;
  bool may_have_accounting() const;
  /// False if the site has no accounting. Throws UnreachableError.
  bool ask_accounting(const Strings& filters, const HistorySink& sink, std::span<const JobRef> known = {});
  bool consult_accounting(StatusBuilder& builder, bool first_time);

  const SchedulerCommands& commands_;
  const SchedulerSetup& setup_;
  bool has_submit_line_ = true;
};

}  // namespace rq::slurm
