// The part of the back end that PBS and Torque share.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "rq/scheduler/common/cluster_cache.hpp"
#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/common/observations.hpp"
#include "rq/scheduler/pbs/cluster.hpp"
#include "rq/scheduler/pbs/options.hpp"
#include "rq/scheduler/scheduler.hpp"

namespace rq::pbs {

/// Which of the two the `qstat` in these folders belongs to, if either.
std::optional<Product> installed_product(std::string_view folders);

inline Strings cluster_variables() { return {"PBS_CONF_FILE", "PBS_DEFAULT", "PBS_SERVER"}; }

class Server : public Scheduler {
 public:
  bool forgets_jobs() override;
  Discovery discover() override;
  Directives read_script(std::string_view script) const override;
  Directives read_directives(const Strings& directives) const override;
  Invocation prepare(const Submission& submission) const override;
  JobFiles files_of(const Submission& submission) const override;
  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override;
  std::string job_id(std::string_view base_id, std::optional<Count> index) const override;
  Status observe(const StatusQuery& query) override;
  void cancel(std::span<const JobRef> jobs) override;
  std::string update(std::span<const JobRef> jobs, const Change& change) override;
  bool can_edit(const std::string& option, bool removes) const override;
  std::string set_hold(std::span<const JobRef> jobs, bool held) override;
  void read_history(const HistoryQuery& query, const HistorySink& sink) override;
  Topology topology() override;
  QueueSample sample_queue() override;
  ClusterSnapshot snapshot() override;
  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override;

 protected:
  Server(const SchedulerSetup& setup, JobDialect dialect);

  struct JobListing {
    os::CommandResult result;
    Listing listing;
  };

  /// Every attribute of these jobs and their tasks, finished ones too; with no ids, of everybody's live jobs.
  virtual JobListing list_jobs(const Strings& ids) = 0;
  /// The ids that `qselect` gives with these options; with a time, also of jobs that have finished since.
  virtual Strings select_jobs(const Strings& options, std::optional<Instant> finished_since) = 0;
  virtual std::vector<Record> list_nodes() = 0;
  /// Sets `directives.size`, all but its time.
  virtual void count_size(const OptionList& options, Directives& directives) const = 0;
  /// The resources of `options`, with what rq decided about anything but the time.
  virtual Resources resized(const OptionList& options, const SentSize& sent) const = 0;
  virtual void set_qos(const std::string& qos, Resources& resources) const = 0;
  virtual Strings array_arguments(const Array& array) const = 0;
  /// The ids to alter so as to change exactly these jobs. Those that cannot be are named in `complaints`.
  virtual Strings alterable_ids(std::span<const JobRef> jobs, Strings& complaints);

  const SchedulerCommands& commands() const { return commands_; }
  /// The server and its queues, as they were at most an hour ago; empty if it does not answer.
  const Cluster& settings() const;
  /// The ids in qselect's answer. Throws UnreachableError.
  static Strings selected_ids(const os::CommandResult& result);

 private:
  ClusterCache cache() const { return {setup_.state_folder, setup_.site, cluster_variables()}; }
  std::string cached_output(const Strings& argv, const std::string& name) const;
  Cluster read_cluster();
  /// The unfinished jobs of all users. Throws UnreachableError.
  std::vector<Record> all_live_jobs();
  Directives directives_of(const OptionList& options) const;
  /// For qsub and qalter. `counted` is used only where rq takes a whole node for a job that names no size.
  Resources resources_to_send(const OptionList& options, SentSize sent, const Grant& counted) const;
  /// Those of a job's resources that a change touches, at this size.
  Resources changed_resources(const Change& change, const SentSize& sent) const;
  /// These give the server's complaints.
  std::string alter(const Resources& resources, const Strings& ids) const;
  std::string alter_and_move(const Change& change, const std::string& queue, const Strings& ids);
  std::string alter_along_route(const Change& change, const Record& route, const Strings& ids);
  Status observe_ids(const Strings& ids);
  /// Runs a command on the ids, as many at a time as fit, and gives its complaints. Throws UnreachableError.
  std::string run_on(const Strings& command, const Strings& ids) const;

  SchedulerSetup setup_;
  JobDialect dialect_;
  SchedulerCommands commands_;
  mutable std::optional<Cluster> settings_;
  /// `prepare` may write nothing, so `forgets_jobs` caches what it has asked.
  mutable std::map<std::string, std::string> uncached_outputs_;
  std::optional<FetchedHistory> history_;
};

}  // namespace rq::pbs
