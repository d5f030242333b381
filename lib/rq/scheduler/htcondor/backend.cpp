// Runs HTCondor's commands. What goes in and comes out is in the other files of this folder.
#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/common/identity.hpp"
#include "rq/scheduler/htcondor/description.hpp"
#include "rq/scheduler/htcondor/directives.hpp"
#include "rq/scheduler/htcondor/jobs.hpp"
#include "rq/scheduler/htcondor/slots.hpp"
#include "rq/scheduler/htcondor/snapshot.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::htcondor {
namespace {

/// The history is only roughly in order of time, and clocks differ.
constexpr Seconds history_slack = 1h;

/// Workflow managers run in the scheduler and local universes, and hold no slot.
constexpr std::string_view takes_a_slot = "JobUniverse != 7 && JobUniverse != 12";

std::string mine_and(std::string_view constraint) {
  return fmt::format("Owner =?= {} && ({})", string_literal(os::login_name()), constraint);
}

/// The jobs that `status` does not show.
std::vector<JobRef> unseen(const std::vector<JobRef>& jobs, const Status& status) {
  const auto matches = match_observations(jobs, status);
  std::vector<JobRef> missing;
  for (std::size_t at = 0; at < jobs.size(); ++at) {
    if (matches[at] == nullptr) missing.push_back(jobs[at]);
  }
  return missing;
}

class HtCondor final : public Scheduler {
 public:
  explicit HtCondor(const SchedulerSetup& setup) : site_(setup.site), commands_(site_, {}) {}

  Traits traits() const override {
    return {.index_variable = std::string(index_variable),
            .max_array_size = 20'000,
            .updates_directives = true,
            .sandbox = sandbox_of(site_),
            .hold_directive = "hold = true",
            .updates_account = false,
            .options_of_one_task = {"error *"},
            .core_variables = {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"}};
  }

  /// The history is rotated by size, which takes a busy schedd less than a day. A job in a sandbox has
  /// nowhere to leave a record.
  bool forgets_jobs() override {
    return site_.setting("run_records", "true") == "true" && sandbox_of(site_).empty();
  }

  Discovery discover() override {
    const std::string listing = slots();
    Discovery discovery = discover_shapes(parse_ads(listing, slot_projection()), configured("ARCH"),
                                          sandbox_of(site_).empty() ? configured("FILESYSTEM_DOMAIN") : "");
    discovery.site_name = configured("UID_DOMAIN");
    discovery.max_array_size = to_integer(configured("MAX_JOBS_PER_SUBMISSION"));
    if (!sandbox_of(site_).empty()) discovery.dialect["shared_filesystem"] = "false";
    const std::string limit = configured("CONCURRENCY_LIMIT_DEFAULT");
    if (to_real(limit) > 0 && limit != usual_concurrency_limit)
      discovery.dialect["concurrency_limit"] = limit;
    return discovery;
  }

  Directives read_script(std::string_view script) const override { return parse_script(script); }
  Directives read_directives(const Strings& directives) const override {
    return parse_directives(directives);
  }

  Invocation prepare(const Submission& submission) const override {
    Invocation invocation = describe_submission(submission, site_);
    invocation.argv = {commands_.program("condor_submit"), "-terse", "-"};
    invocation.environment = submission.environment;
    invocation.directory = submission.directory;
    return invocation;
  }

  JobFiles files_of(const Submission& submission) const override { return job_files(submission, site_); }

  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    try {
      save_environment(submission, concat(variables_set_by(submission.directives),
                                          {"_CONDOR_*", "BATCH_SYSTEM", std::string(index_variable), "TMPDIR",
                                           "TMP", "TEMP", "PWD", "*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}));
    } catch (const Error& error) {
      return {.status = SendStatus::not_sent, .message = error.what()};
    }
    return read_answer(commands_.send(invocation), submission);
  }

  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return task_id(base_id, index);
  }

  /// The queue comes first, because jobs move from there to the history.
  Status observe(const StatusQuery& query) override {
    Status status;
    if (query.jobs.empty() && !query.list_all) return status;
    status.jobs =
        queued(mine_and(query.list_all ? std::string(takes_a_slot) : cluster_constraint(query.jobs)));
    const std::vector<JobRef> missing = unseen(query.jobs, status);
    if (missing.empty()) return status;
    try {
      const Instant oldest = std::ranges::min(missing, {}, &JobRef::submitted).submitted;
      add_ended(status.jobs, ended(mine_and(cluster_constraint(missing)), oldest));
    } catch (const UnreachableError& error) {
      status.complete = false;
      status.warning = error.what();
    }
    return status;
  }

  void cancel(std::span<const JobRef> jobs) override {
    for (const std::string& constraint : job_constraints(jobs)) {
      const std::string live = mine_and(fmt::format("JobStatus != 3 && JobStatus != 4 && ({})", constraint));
      const os::CommandResult result = commands_.query({"condor_rm", "-constraint", live});
      // Finding no such job is a failure too.
      if (!result.ok() && !queued(live).empty()) SchedulerCommands::fail(result);
    }
  }

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    const Strings edits = edits_for(change);
    Strings complaints;
    for (const std::string& constraint : job_constraints(jobs)) {
      Strings argv{"condor_qedit", "-constraint",
                   mine_and(fmt::format("(JobStatus == 1 || JobStatus == 5) && ({})", constraint))};
      const os::CommandResult result = commands_.query(concat(std::move(argv), edits));
      if (!result.ok()) complaints.push_back(result.describe());
    }
    return join(complaints, "\n");
  }

  bool can_edit(const std::string& option, bool removes) const override {
    return is_editable(option, removes);
  }

  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    Strings complaints;
    for (const std::string& constraint : job_constraints(jobs)) {
      const std::string chosen = mine_and(fmt::format("JobStatus == {} && ({})", held ? 1 : 5, constraint));
      const os::CommandResult result =
          commands_.query({held ? "condor_hold" : "condor_release", "-constraint", chosen});
      // Finding no such job is a failure too.
      if (!result.ok() && !queued(chosen).empty()) complaints.push_back(result.describe());
    }
    return join(complaints, "\n");
  }

  void read_history(const HistoryQuery& query, const HistorySink& sink) override {
    std::string constraint =
        fmt::format("{} && QDate < {} && (JobStatus < 3 || JobStatus > 4 || EnteredCurrentStatus >= {})",
                    takes_a_slot, to_epoch(query.range.until), to_epoch(query.range.since));
    if (!query.account.empty()) constraint += " && AcctGroup =?= " + string_literal(query.account);
    if (!query.all_users) constraint = mine_and(constraint);
    std::vector<Observation> jobs = queued(constraint);
    add_ended(jobs, ended(constraint, query.range.since));
    for (Observation& job : jobs) sink.job(std::move(job));
  }

  Topology topology() override {
    const std::string listing = slots();
    return topology_of(parse_ads(listing, slot_projection()));
  }

  QueueSample sample_queue() override {
    const std::string listing = queue_listing(std::string(takes_a_slot), sample_projection());
    return sample_of(parse_ads(listing, sample_projection()), os::login_name());
  }

  ClusterSnapshot snapshot() override {
    const std::string idle =
        queue_listing(fmt::format("JobStatus == 1 && {}", takes_a_slot), idle_job_projection());
    const std::string free = slots(free_slot_projection());
    return snapshot_of(parse_ads(free, free_slot_projection()), parse_ads(idle, idle_job_projection()));
  }

  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override {
    std::vector<LiveLoad> loads;
    for (const std::string& constraint : job_constraints(jobs)) {
      const std::string listing = queue_listing(mine_and(constraint), job_projection());
      for (const Ad& ad : parse_ads(listing, job_projection())) {
        if (auto load = load_of(ad)) loads.push_back(std::move(*load));
      }
    }
    return loads;
  }

 private:
  static std::vector<Observation> observations(std::string_view listing, bool in_history) {
    std::vector<Observation> jobs;
    const Instant now = os::now();
    for (const Ad& ad : parse_ads(listing, job_projection()))
      jobs.push_back(observe_job(ad, in_history, now));
    return jobs;
  }

  /// A job that ended between the two queries is in both.
  static void add_ended(std::vector<Observation>& jobs, std::vector<Observation> ended_jobs) {
    std::set<std::pair<std::string_view, std::optional<Instant>>> ids;
    for (const Observation& job : ended_jobs) ids.emplace(job.job_id, job.submitted);
    std::erase_if(jobs, [&](const Observation& job) { return ids.contains({job.job_id, job.submitted}); });
    std::ranges::move(ended_jobs, std::back_inserter(jobs));
  }

  std::string queue_listing(const std::string& constraint, const Projection& projection) const {
    std::string listing =
        commands_.output(projected({"condor_q", "-allusers", "-constraint", constraint}, projection));
    // A site's wrapper may print a banner before an empty list, or in place of the list. A heading tells
    // which.
    if (!trim(listing).empty() && !contains(listing, "\t") &&
        !contains(commands_.output({"condor_q", "-constraint", "false", "-af:th", "ClusterId", "ProcId"}),
                  "\t"))
      throw UnreachableError("condor_q printed no list of jobs, only " + in_quotes(trim(listing)));
    return listing;
  }

  std::vector<Observation> queued(const std::string& constraint) const {
    return observations(queue_listing(constraint, job_projection()), false);
  }

  /// The history is read backwards, and only as far as `since`. Spooled jobs enter it days after their end.
  std::vector<Observation> ended(const std::string& constraint, Instant since) const {
    const std::string stop = fmt::format("EnteredCurrentStatus < {} && isUndefined(StageInFinish)",
                                         to_epoch(since - history_slack));
    const Strings argv{"condor_history", "-since", stop, "-constraint", constraint};
    return observations(commands_.output(projected(argv, job_projection())), true);
  }

  std::string slots(const Projection& projection = slot_projection()) const {
    return commands_.output(
        projected({"condor_status", "-constraint", R"(SlotType =!= "Dynamic")"}, projection));
  }

  std::string configured(const std::string& name) const {
    const os::CommandResult result = commands_.query({"condor_config_val", name});
    return std::string(result.ok() ? trim(result.out) : "");
  }

  SiteSettings site_;
  SchedulerCommands commands_;
};

}  // namespace

Backend backend() {
  return {.name = "htcondor",
          .directive_prefix = "#HTCONDOR",
          .dialect_keys = {{"concurrency_limit", {}},
                           {"run_records", {"true", "false"}},
                           {"shared_filesystem", {"true", "false"}}},
          .submit_command = "condor_submit",
          .is_installed =
              [](std::string_view folders) { return os::find_program("condor_submit", folders).has_value(); },
          .connect = connect_to<HtCondor>,
          .cluster_variables = {"CONDOR_CONFIG"},
          .read_option = read_typed_option};
}

}  // namespace rq::htcondor
