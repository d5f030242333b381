#include "rq/scheduler/local/backend.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/os/process.hpp"
#include "rq/os/process_tree.hpp"
#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/local/observation.hpp"
#include "rq/scheduler/local/runner.hpp"
#include "rq/scheduler/local/selection.hpp"
#include "rq/scheduler/local/shepherd.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq::local {
namespace {

constexpr Count local_array_size = 100'000;
constexpr const char* hold_option = "--hold";

// Only for reading directives, which runs no command.
std::unique_ptr<Scheduler> slurm_reader() { return backend_named("slurm").connect({.read_only = true}); }

Directives without_cluster_parts(Directives directives) {
  directives.partitions.clear();
  directives.account.clear();
  directives.qos.clear();
  for (const std::string& option : directives.options) {
    if (has({"--begin", "--chdir", "--dependency", "--error", "--export", "--input", "--signal"},
            split_once(option, '=').first))
      directives.warnings.push_back(in_quotes(option) + " is ignored, since there is no scheduler");
  }
  directives.dependencies.clear();
  std::erase_if(directives.options, [](const std::string& option) { return option != hold_option; });
  return directives;
}

class LocalScheduler final : public Scheduler {
 public:
  explicit LocalScheduler(const SchedulerSetup& setup)
      : site_(setup.site),
        store_(std::filesystem::absolute(setup.state_folder / "local")),
        read_only_(setup.read_only) {}

  Traits traits() const override {
    return {.index_variable = std::string(index_variable),
            .max_array_size = local_array_size,
            .poll_interval = 0s,
            .hold_directive = hold_option,
            .updates_account = false,
            .runs_interactive = true,
            .core_variables = {"SLURM_CPUS_PER_TASK"}};
  }

  bool forgets_jobs() override { return false; }

  Discovery discover() override {
    const Machine machine = machine_of(site_);
    Queue queue{.name = "local", .cores = {.max = machine.cores}, .mem = {.max = machine.mem}};
    return {.site_name = "local", .queues = {{.queue = std::move(queue), .notes = {"This machine."}}}};
  }

  Directives read_script(std::string_view script) const override {
    if (!contains(script, "#SBATCH")) return {};
    return without_cluster_parts(slurm_reader()->read_script(script));
  }

  Directives read_directives(const Strings& directives) const override {
    if (directives.empty()) return {};
    return without_cluster_parts(slurm_reader()->read_directives(directives));
  }

  Invocation prepare(const Submission& submission) const override {
    const auto bash = os::find_program("bash", "/bin:/usr/bin:" + os::search_path());
    if (!bash) throw UnsupportedError("local jobs need bash; install it, or put it on PATH");
    const Path script = std::filesystem::absolute(submission.folder / "local-job.sh");
    return {
        .argv = {std::filesystem::absolute(*bash).string(), script.string()},
        .files = {{script, "#!/bin/bash\n" + submission.body}},
        .environment = submission.environment,
        .directory = std::filesystem::absolute(submission.directory.empty() ? "." : submission.directory)};
  }

  JobFiles files_of(const Submission& submission) const override {
    return {.directory = submission.directory,
            .output = files_pattern(submission.output.empty() ? usual_output : submission.output, submission,
                                    replace_all(submission.name, "/", "_"), {"%A_%a"})};
  }

  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    SubmitAnswer answer{.status = SendStatus::refused};
    try {
      StoredSubmission stored = submission_of(submission, invocation);
      for (const auto& [path, text] : invocation.files) os::write_file(path, text, os::Durability::on_disk);
      store_.add(stored, invocation.environment);
      if (submission.interactive) attended_ = stored;
      // From here on the job exists. If posting it or waking the runner fails, observe() tries again.
      answer = {.status = SendStatus::accepted, .base_id = std::to_string(stored.id)};
      store_.post(stored);
      wake_runner(store_);
    } catch (const Error& error) {
      answer.message = error.what();
    }
    return answer;
  }

  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return index ? fmt::format("{}_{}", base_id, *index) : std::string(base_id);
  }

  Status observe(const StatusQuery& query) override {
    try {
      Selection selection(store_);
      // A token stands for all the jobs of its submission.
      for (JobRef job : query.jobs) {
        if (job.base_id.empty() && job.job_id.empty()) job.index.reset();
        selection.add(job);
      }
      if (query.list_all) selection.add_unfinished();
      Status status;
      for (const auto& [id, chosen] : selection.submissions()) observe_submission(chosen, status.jobs);
      if (!read_only_) revive_runner(status.jobs);
      return status;
    } catch (const Error& error) {
      throw UnreachableError(error.what());
    }
  }

  void cancel(std::span<const JobRef> jobs) override {
    const Selection selection(store_, jobs);
    for (const auto& [id, chosen] : selection.submissions()) {
      bool changed = false;
      for (const Count index : chosen.indices) changed |= cancel_task(chosen.stored, index);
      if (changed) store_.post(chosen.stored);
    }
    if (!store_.inbox().empty()) wake_runner(store_);
  }

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    const Selection selection(store_, jobs);
    Strings complaints;
    for (const auto& [id, chosen] : selection.submissions()) {
      for (const Count index : chosen.indices) {
        const TaskFiles files = store_.task(chosen.stored, index);
        if (files.progress(chosen.stored)) {
          complaints.push_back(fmt::format("job {} is no longer waiting", chosen.stored.job_id(index)));
        } else {
          files.resize(allocation_of(change.to, change.to_partition));
        }
      }
    }
    wake_holder(store_.runner_lock());
    return join(complaints, "\n");
  }

  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    const Selection selection(store_, jobs);
    for (const auto& [id, chosen] : selection.submissions()) {
      for (const Count index : chosen.indices) store_.task(chosen.stored, index).set_hold(held);
      store_.post(chosen.stored);
    }
    if (!store_.inbox().empty()) wake_runner(store_);
    return "";
  }

  int attend() override {
    const int status = attend_task(store_, attended_.value());
    store_.post(*attended_);
    wake_holder(store_.runner_lock());
    return status;
  }

  void read_history(const HistoryQuery& query, const HistorySink& sink) override {
    for (const Count id : store_.all_ids()) {
      const auto stored = store_.submission(id);
      if (!stored || (!query.account.empty() && stored->account != query.account)) continue;
      if (stored->submitted >= query.range.until) continue;
      for (const Count index : stored->tasks.indices) {
        Observation seen = observe_task(*stored, index);
        if (query.covers(seen)) sink.job(std::move(seen));
      }
    }
  }

  Topology topology() override {
    std::set<std::string> partitions{"", "local"};
    for (const QueueSample::Jobs& jobs : sample_queue().jobs) partitions.insert(jobs.partition);
    return {.node_groups = {{{partitions.begin(), partitions.end()}, machine_of(site_).cores}}};
  }

  QueueSample sample_queue() override {
    QueueSample sample;
    visit_unfinished([&](const Observation& seen, QueueSample::Activity activity) {
      sample.jobs.push_back(
          {.mine = true, .activity = activity, .partition = seen.partition, .cores_each = *seen.held.cores});
    });
    return sample;
  }

  // GPUs are not rationed here, so they hold no job back.
  ClusterSnapshot snapshot() override {
    const Machine machine = machine_of(site_);
    ClusterSnapshot::Node node{
        .kind = {.size = {machine.cores, machine.mem, max_count}, .counts_gpus = false}};
    node.free = node.kind.size;
    ClusterSnapshot snapshot;
    visit_unfinished([&](const Observation& seen, QueueSample::Activity activity) {
      NodeNeed need = need_of_held(seen.held, "");
      need.each.gpus = 0;
      if (activity == QueueSample::Activity::running) node.free = node.free - need.each;
      if (activity == QueueSample::Activity::waiting_for_resources)
        ClusterSnapshot::append(snapshot.waiting, {std::move(need)});
    });
    snapshot.nodes = {node};
    return snapshot;
  }

  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override {
    const Selection selection(store_, jobs);
    std::vector<LiveLoad> loads;
    for (const auto& [id, chosen] : selection.submissions()) {
      if (chosen.stored.host != os::host_name()) continue;
      for (const Count index : chosen.indices) {
        const pid_t shepherd = lock_holder(store_.task(chosen.stored, index).lock()).value_or(0);
        const os::ProcessTree tree = shepherd > 0 ? os::tree_below(shepherd) : os::ProcessTree{};
        if (!tree.members.empty()) loads.push_back({chosen.stored.job_id(index), tree.cpu, tree.resident});
      }
    }
    return loads;
  }

 private:
  StoredSubmission submission_of(const Submission& submission, const Invocation& invocation) const {
    return {.token = submission.token,
            .host = os::host_name(),
            .name = submission.name,
            .account = submission.account,
            .submitted = os::now(),
            .tasks = submission.array.value_or(Array{.indices = {0}}),
            .is_array = submission.array.has_value(),
            .allocation = allocation_of(submission.grant, submission.partition),
            .machine = machine_of(site_),
            .kill_delay = kill_delay_of(site_),
            .argv = invocation.argv,
            .directory = invocation.directory,
            .output = submission.output,
            .umask = os::file_mode_mask(),
            .appends = submission.appends,
            .held = has(submission.directives, hold_option),
            .attendant = submission.interactive ? std::optional{getpid()} : std::nullopt};
  }

  Observation observe_task(const StoredSubmission& stored, Count index) const {
    const TaskFiles files = store_.task(stored, index);
    const auto progress = read_only_ ? files.progress(stored) : checked_progress(store_, stored, index);
    if (progress) return observe_progress(stored, index, *progress, os::now());
    Observation seen = observe_waiting(stored, index, files.allocation(stored));
    if (files.is_held(stored)) {
      seen.state = State::held;
      seen.reason.clear();
    }
    return seen;
  }

  void observe_submission(const Selection::Chosen& chosen, std::vector<Observation>& seen) const {
    bool waits = false;
    for (const Count index : chosen.indices) {
      waits |= seen.emplace_back(observe_task(chosen.stored, index)).state == State::pending;
    }
    // Its submitter may have been killed before it could post.
    if (waits && !read_only_ && !store_.is_posted(chosen.stored)) store_.post(chosen.stored);
  }

  // A failure of the runner does not fail the query. It becomes the reason of the jobs that wait.
  void revive_runner(std::vector<Observation>& seen) const {
    std::string trouble = os::read_file(store_.runner_error_file()).value_or("");
    try {
      if (!lock_holder(store_.runner_lock()) && !(store_.inbox().empty() && store_.active().empty())) {
        wake_runner(store_);
      }
    } catch (const Error& error) {
      trouble = error.what();
    }
    for (Observation& job : seen) {
      if (job.state == State::pending && !trouble.empty()) job.reason = trouble;
    }
  }

  // True if it was still waiting.
  bool cancel_task(const StoredSubmission& stored, Count index) const {
    const TaskFiles files = store_.task(stored, index);
    if (files.withdraw(stored)) return true;
    const auto progress = checked_progress(store_, stored, index);
    if (progress && is_final(progress->state)) return false;
    files.request_cancel();
    if (stored.host == os::host_name()) wake_holder(files.lock());
    return false;
  }

  // Visits the unfinished tasks of this host.
  void visit_unfinished(const std::function<void(const Observation&, QueueSample::Activity)>& visit) const {
    using Activity = QueueSample::Activity;
    for (const Count id : store_.unfinished_ids()) {
      const auto stored = store_.submission(id);
      if (!stored || stored->host != os::host_name()) continue;
      Count open_places = stored->tasks.throttle.value_or(max_count);
      // Tasks start in order, so those that run come before those that wait.
      for (const Count index : stored->tasks.indices) {
        const Observation seen = observe_task(*stored, index);
        if (is_final(seen.state)) continue;
        const bool may_start = seen.state != State::held && open_places-- > 0;
        visit(seen, seen.state == State::running ? Activity::running
                    : may_start                  ? Activity::waiting_for_resources
                                                 : Activity::waiting_otherwise);
      }
    }
  }

  SiteSettings site_;
  Store store_;
  bool read_only_;
  std::optional<StoredSubmission> attended_;
};

}  // namespace

Backend backend() {
  return {.name = "local",
          .directive_prefix = "#SBATCH",
          .dialect_keys = {{.name = "cores"}, {.name = "mem"}, {.name = "kill_delay"}},
          .is_installed = [](std::string_view /*folders*/) { return true; },
          .connect = connect_to<LocalScheduler>,
          .read_option =
              [](std::span<const std::string> words) { return backend_named("slurm").read_option(words); },
          .explain_wait =
              [](std::string_view reason) {
                constexpr std::string_view start = "waiting for ";
                return reason.starts_with(start)
                           ? WaitCause{WaitCause::Kind::ordinary, std::string(reason.substr(start.size()))}
                           : WaitCause{.words = std::string(reason)};
              }};
}

}  // namespace rq::local
