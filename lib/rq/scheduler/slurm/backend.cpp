#include <algorithm>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/foreground.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/slurm/directives.hpp"
#include "rq/scheduler/slurm/discovery/inventory.hpp"
#include "rq/scheduler/slurm/discovery/survey.hpp"
#include "rq/scheduler/slurm/files.hpp"
#include "rq/scheduler/slurm/options.hpp"
#include "rq/scheduler/slurm/requests.hpp"
#include "rq/scheduler/slurm/status/dump.hpp"
#include "rq/scheduler/slurm/status/framing.hpp"
#include "rq/scheduler/slurm/status/snapshot.hpp"
#include "rq/scheduler/slurm/status/tracker.hpp"
#include "rq/scheduler/slurm/status/waiting.hpp"
#include "rq/scheduler/slurm/update.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq::slurm {
namespace {

// Turns "4(x2),3" into 4*(2)+3.
constexpr std::string_view billed_cores_expression =
    R"sh($(c=${SLURM_JOB_CPUS_PER_NODE-}; c=${c//\(x/*\(}; echo ${c:+$((${c//,/+}))}))sh";

// A job may end between the look at the queue and the cancellation.
bool only_says_already_ended(std::string_view complaints) {
  return contains(complaints, "error") &&
         std::ranges::all_of(split_lines(complaints), [](std::string_view line) {
           return !contains(line, "error") || contains(line, "already completing or completed") ||
                  contains(line, "Invalid job id");
         });
}

class Slurm : public Scheduler {
 public:
  explicit Slurm(SchedulerSetup setup)
      : setup_(std::move(setup)),
        commands_(setup_.site,
                  {"SQUEUE_", "SACCT_", "SINFO_", "SCONTROL_", "SCANCEL_", "SSTAT_", "SLURM_CLUSTERS"},
                  os::Environment({"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"})),
        tracker_(commands_, setup_) {}

  Traits traits() const override {
    return {.index_variable = "SLURM_ARRAY_TASK_ID",
            .cores_expression = std::string(billed_cores_expression),
            .per_node_launcher = {commands_.program("srun"), "--ntasks-per-node=1", "--export=ALL",
                                  "--kill-on-bad-exit=0", "--wait=0"},
            .after_job_directive = "--dependency=afterany:{}",
            .hold_directive = "--hold",
            .runs_interactive = true,
            .takes_partition_lists = true,
            .options_beyond_snapshot = {"--nodelist*", "--nodefile*", "--reservation*", "-w*", "--gres=[!g]*",
                                        "--gres=*,*", "--hold", "--dependency*", "--begin*"},
            .options_of_one_task = {"--error=*", "--chdir=*", "--comment=*", "--open-mode=*", "--signal=*",
                                    "--mem=*", "--mem-per-cpu=*", "--time=*"},
            .core_variables = {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"},
            .submit_folder_variable = "SLURM_SUBMIT_DIR"};
  }

  bool forgets_jobs() override { return tracker_.forgets_jobs(); }

  Discovery discover() override { return discover_cluster(commands_, setup_.site); }

  Directives read_script(std::string_view script) const override {
    return script_directives(script, own_cluster_test());
  }
  Directives read_directives(const Strings& directives) const override {
    return listed_directives(directives, own_cluster_test());
  }
  Directives read_environment(const os::Environment& environment) const override {
    return environment_directives(environment, own_cluster_test());
  }

  Invocation prepare(const Submission& submission) const override {
    if (submission.interactive)
      return srun_invocation(commands_.program("srun"), submission, memory_style(), token_place_);
    return sbatch_invocation(commands_.program("sbatch"), submission, memory_style(), token_place_);
  }

  JobFiles files_of(const Submission& submission) const override { return job_files(submission); }

  // sbatch reads its script before it calls the controller, and refuses an empty one.
  void warm_up(const Submission& submission) override {
    if (!submission.interactive) commands_.start_early(prepare(submission));
  }

  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    if (submission.interactive) return start_srun(submission, invocation);
    SubmitAnswer answer = call_sbatch(invocation);
    const bool may_move_token =
        token_place_ == TokenPlace::comment && setup_.site.setting("token_in").empty();
    if (!may_move_token || !may_be_refused_for_comment(answer, submission)) return answer;
    // A refusal is certain, so this cannot make a second job.
    SubmitAnswer second = call_sbatch(
        sbatch_invocation(commands_.program("sbatch"), submission, memory_style(), TokenPlace::script));
    if (second.status != SendStatus::accepted) return second;
    token_place_ = TokenPlace::script;
    second.message =
        "this site refused the token that rq puts in a job's comment to find it later, so rq sent the job "
        "again with the token in the script's name; to skip the first try, set token_in = \"script\" in "
        "[site.slurm]\n" +
        second.message;
    return second;
  }

  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return task_id(base_id, index);
  }

  Status observe(const StatusQuery& query) override { return tracker_.observe(query); }

  void cancel(std::span<const JobRef> jobs) override {
    for (Strings& argv :
         commands_for_ids({"scancel"}, id_expressions(tracker_.confirmed(jobs, is_committed)))) {
      const os::CommandResult result = commands_.query(std::move(argv));
      const bool clean = result.ok() && !contains(result.err, "error");
      if (!clean && !(result.exited() && only_says_already_ended(result.err)))
        SchedulerCommands::fail(result);
    }
  }

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    const Strings fields = update_fields(change, memory_style());
    if (fields.empty()) return "";
    if (change.is_held) check_hold_survives(fields);
    return control_waiting(
        jobs, [&](const std::string& ids) { return concat({"scontrol", "update", "JobId=" + ids}, fields); });
  }

  bool can_edit(const std::string& option, bool removes) const override {
    return is_editable(option, removes);
  }

  // If the user is also an operator, a plain `scontrol hold` makes a hold that only staff can lift.
  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    return control_waiting(
        jobs, [&](const std::string& ids) { return Strings{"scontrol", held ? "uhold" : "release", ids}; });
  }

  int attend() override {
    std::optional<int> status;
    while (!(status = srun_.value().wait(1min))) {
    }
    srun_.reset();
    return *status;
  }

  std::optional<TimeRange> next_maintenance(const std::string& partition) override {
    const std::string reservations = commands_.output({"scontrol", "--oneliner", "show", "reservation"});
    if (!contains(reservations, "MAINT")) return std::nullopt;
    const std::string nodes =
        commands_.output({"sinfo", "--noheader", "--Node", "--format=%N", "--partition=" + partition});
    return first_maintenance(reservations, word_list(nodes), os::now());
  }

  void read_history(const HistoryQuery& query, const HistorySink& sink) override {
    tracker_.read_history(query, sink);
  }

  Topology topology() override { return survey_topology(commands_); }

  QueueSample sample_queue() override {
    const std::string separator = random_separator();
    const std::string output =
        commands_.output({"squeue", "--noheader", "--all", "--noconvert", "--states=PD,R,CF",
                          squeue_format(sample_fields, separator)});
    return read_queue_sample(output, separator, os::user_id());
  }

  ClusterSnapshot snapshot() override { return take_snapshot(commands_); }

  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override {
    std::map<std::string, std::string> job_ids;
    std::vector<JobRef> tasks;
    Strings asked;
    for (const JobRef& job : jobs) {
      if (job.job_id.empty()) continue;
      job_ids[job.job_id] = job.job_id;
      contains(job.job_id, "_") ? tasks.push_back(job) : asked.push_back(job.job_id);
    }
    // sstat knows a task only by a number of its own, which squeue has.
    for (const ListedJob& listed : tasks.empty() ? std::vector<ListedJob>{} : tracker_.list(tasks)) {
      if (listed.job.state != State::running || !listed.job.index || !job_ids.contains(listed.job.job_id))
        continue;
      job_ids[listed.raw_id] = listed.job.job_id;
      asked.push_back(listed.raw_id);
    }
    std::string readings;
    for (const std::string& ids : id_lists(asked)) {
      readings += commands_.output({"sstat", "--allsteps", "--noheader", "--parsable2", "--noconvert",
                                    "--jobs=" + ids, "--format=JobID,TRESUsageInTot"});
    }
    return read_live_load(readings, job_ids);
  }

 private:
  // Runs the command for each list of the jobs that still wait, and gives Slurm's complaints.
  std::string control_waiting(std::span<const JobRef> jobs,
                              const std::function<Strings(const std::string&)>& command_for) {
    Strings complaints;
    for (const std::string& ids : id_lists(id_expressions(tracker_.confirmed(jobs, is_waiting)))) {
      const os::CommandResult result = commands_.change(command_for(ids));
      if (!result.started()) SchedulerCommands::fail(result);
      if (!result.ok() || !trim(result.err).empty()) complaints.push_back(errors_of(result));
    }
    return join(complaints, "\n");
  }

  // Under priority/basic, a new nice value releases a held job in Slurm 22.05, and no longer does in 24.11.
  void check_hold_survives(const Strings& fields) const {
    if (std::ranges::none_of(fields, [](const std::string& field) { return field.starts_with("Nice="); }))
      return;
    const Settings config = read_config(commands_.output({"scontrol", "show", "config"}));
    if (config["PriorityType"] == "priority/basic" && !is_release_at_least(config, 24, 11))
      throw UnsupportedError(
          "this Slurm would release a held job if its --nice changed; release the job first");
  }

  // srun's output goes straight to the user, so rq finds the job's id in squeue by its token.
  SubmitAnswer start_srun(const Submission& submission, const Invocation& invocation) {
    try {
      srun_.emplace(invocation.argv, commands_.set_up(invocation), invocation.directory);
    } catch (const std::runtime_error& error) {
      return {.status = SendStatus::not_sent, .message = error.what()};
    }
    try {
      for (const os::Stopwatch waited; waited.elapsed() < setup_.site.command_timeout;) {
        const auto status = srun_->wait(100ms + waited.elapsed());
        for (const ListedJob& listed : tracker_.list({})) {
          if (listed.job.token == submission.token)
            return {.status = SendStatus::accepted, .base_id = listed.job.base_id};
        }
        if (status == 0) break;
        if (status)
          return {.status = SendStatus::refused,
                  .message = fmt::format("srun exited with status {}", *status)};
      }
    } catch (const UnreachableError& error) {
      return {.message = error.what()};
    }
    return {.message = "squeue does not list the job of srun"};
  }

  SubmitAnswer call_sbatch(const Invocation& invocation) const {
    const os::CommandResult result = commands_.send(invocation);
    // sbatch sleeps for a second before it tries again, so until then it has certainly made no job.
    const bool found_it_full = result.end == os::CommandResult::End::stopped && result.stop_delay < 1s;
    // sbatch has copied the script, which may be in the user's own folder.
    for (const auto& [path, script] : invocation.files) os::remove_tree(path);
    if (!found_it_full) return read_sbatch_answer(result);
    return {.status = SendStatus::refused,
            .message = std::string(trim(result.err.substr(0, result.err.rfind(", sleeping")))),
            .temporary = true};
  }

  IsOwnCluster own_cluster_test() const {
    return [this](const std::string& name) {
      if (equal_ignoring_case(name, setup_.site.name)) return true;
      const os::CommandResult config = commands_.query({"scontrol", "show", "config"});
      if (config.started() && !config.ok()) SchedulerCommands::fail(config);
      return equal_ignoring_case(name, read_config(config.out)["ClusterName"]);
    };
  }

  MemoryStyle memory_style() const {
    return setup_.site.setting("memory") == "per_core" ? MemoryStyle::per_core : MemoryStyle::per_node;
  }

  SchedulerSetup setup_;
  SchedulerCommands commands_;
  Tracker tracker_;
  std::optional<os::Foreground> srun_;
  TokenPlace token_place_ =
      setup_.site.setting("token_in") == "script" ? TokenPlace::script : TokenPlace::comment;
};

}  // namespace

Backend backend() {
  return {.name = "slurm",
          .directive_prefix = "#SBATCH",
          .dialect_keys = {{"memory", {"per_node", "per_core"}},
                           {"accounting", {"true", "false"}},
                           {"token_in", {"comment", "script"}}},
          .submit_command = "sbatch",
          .is_installed =
              [](std::string_view folders) { return os::find_program("sbatch", folders).has_value(); },
          .connect = connect_to<Slurm>,
          .recognises_dump = recognises_dump,
          .read_dump = read_dump,
          .cluster_variables = cluster_variables(),
          .read_option = read_typed_option,
          .explain_wait = explain_wait};
}

}  // namespace rq::slurm
