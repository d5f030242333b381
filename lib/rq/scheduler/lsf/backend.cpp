#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/commands.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/common/observations.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/lsf/bacct.hpp"
#include "rq/scheduler/lsf/bsub.hpp"
#include "rq/scheduler/lsf/cluster.hpp"
#include "rq/scheduler/lsf/jobs.hpp"
#include "rq/scheduler/lsf/resizing.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq::lsf {
namespace {

/// Beyond this, listing all of the user's jobs is cheaper than naming them.
constexpr std::size_t most_named_jobs = 200;
constexpr std::size_t indices_per_id = 500;

/// A job that another tool submitted has only its own id.
std::string number_of(const JobRef& job) {
  return job.base_id.empty() ? std::string(split_once(job.job_id, '[').first) : job.base_id;
}

std::optional<Count> index_of(const JobRef& job) {
  if (job.index || !contains(job.job_id, "[")) return job.index;
  return reported_count(split_once(split_once(job.job_id, '[').second, ']').first).value_or(0);
}

/// "12" for a job and "13[1-5,9]" for tasks. A job whose id is empty or zero is left out, since bkill would
/// take that for the latest job or for all of them.
Strings id_arguments(std::span<const JobRef> jobs) {
  std::map<std::string, std::set<Count>> tasks_by_number;
  for (const JobRef& job : jobs) {
    const auto index = index_of(job);
    if (!is_job_number(number_of(job)) || index == 0) continue;
    std::set<Count>& indices = tasks_by_number[number_of(job)];
    if (index) indices.insert(*index);
  }
  Strings ids;
  for (const auto& [number, tasks] : tasks_by_number) {
    const std::vector<Count> indices(tasks.begin(), tasks.end());
    if (indices.empty()) ids.push_back(number);
    for (std::size_t at = 0; at < indices.size(); at += indices_per_id) {
      const auto part = std::span(indices).subspan(at, std::min(indices_per_id, indices.size() - at));
      ids.push_back(fmt::format("{}[{}]", number, format_indices(part)));
    }
  }
  return ids;
}

bool says_no_such_job(std::string_view line) {
  return contains_any(line,
                      {"is not found", "No matching job found", "No job found", "No unfinished job found"});
}

bool master_is_away(const os::CommandResult& result) {
  return !result.exited() ||
         contains_any(result.err, {"is down", "not responding", "library call", "Cannot connect"});
}

class LsfCluster final : public Scheduler {
 public:
  explicit LsfCluster(const SchedulerSetup& setup)
      : site_(setup.site),
        dialect_(site_),
        // By default a command tries for ever while the master is down.
        commands_(
            site_,
            {"LSB_BJOBS_", "LSB_BQUEUES_", "LSB_BHOSTS_", "LSB_UNIT_FOR_JOBS_DISPLAY", "LSB_HMS_TIME_FORMAT"},
            os::Environment({"LSB_NTRIES=1", "LSB_DISPLAY_YEAR=Y"})) {}

  Traits traits() const override {
    return {
        .index_variable = "LSB_JOBINDEX",
        .first_index = 1,
        .poll_interval = 30s,
        // LSB_MCPU_HOSTS alternates hosts and their slots.
        .per_node_launcher = {"/bin/bash", "-c",
                              R"sh(exec blaunch -z "$(printf '%s %.0s' $LSB_MCPU_HOSTS)" "$@")sh", "blaunch"},
        .after_job_directive = "-w 'ended({})'",
        .hold_directive = "-H",
        .options_beyond_snapshot = {"-m *", "-U *", "-H", "-w *", "-b *"},
        .options_of_one_task = {"-o *", "-oo *", "-e *", "-eo *"},
        .core_variables = {"LSB_DJOB_NUMPROC"},
        .submit_folder_variable = "LS_SUBCWD"};
  }

  bool forgets_jobs() override { return true; }

  Discovery discover() override {
    return discovery_of(read_cluster({"bqueues", "-l", "-u", os::login_name()}));
  }
  Topology topology() override { return topology_of(read_cluster({"bqueues", "-l"})); }

  Directives read_script(std::string_view script) const override {
    Strings warnings;
    const Options options = read_options(leading_directives(script, "#BSUB", warnings));
    Directives directives = directives_of(options, dialect_);
    // LSF's default. In a profile, -gpu without a number only says how any GPUs are to be used.
    if (has_option(options, "-gpu") && !directives.size.gpus && !directives.size.gpus_per_task)
      directives.size.gpus = 1;
    directives.warnings.insert(directives.warnings.end(), warnings.begin(), warnings.end());
    return directives;
  }

  Directives read_directives(const Strings& directives) const override {
    return directives_of(read_options(split_directives(directives)), dialect_);
  }

  Invocation prepare(const Submission& submission) const override {
    return bsub_invocation(commands_.program("bsub"), submission, dialect_);
  }

  JobFiles files_of(const Submission& submission) const override { return job_files(submission); }

  SubmitAnswer submit(const Submission& /*submission*/, const Invocation& invocation) override {
    return read_bsub_answer(commands_.send(invocation));
  }

  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return index ? fmt::format("{}[{}]", base_id, *index) : std::string(base_id);
  }

  Status observe(const StatusQuery& query) override {
    std::set<std::string> numbers;
    for (const JobRef& job : query.jobs) numbers.insert(number_of(job));
    if (numbers.empty() && !query.list_all) return {};
    const bool by_id =
        !query.list_all && numbers.size() <= most_named_jobs && std::ranges::all_of(numbers, is_job_number);
    Strings options{"-a"};
    if (by_id) options.insert(options.end(), numbers.begin(), numbers.end());
    return {.jobs = observe_with(options)};
  }

  void cancel(std::span<const JobRef> jobs) override {
    Strings complaints;
    for (Strings& argv : commands_for_ids({"bkill"}, id_arguments(jobs))) {
      const std::string words = complaint_of(std::move(argv));
      for (const std::string_view line : split_lines(words)) {
        if (!says_no_such_job(line) && !contains_any(line, {"already finished", "is being", "in progress"})) {
          complaints.emplace_back(line);
        }
      }
    }
    if (!complaints.empty()) throw Error(join(complaints, "\n"), Exit::refused);
  }

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    const Strings command = concat({"bmod"}, bmod_arguments(change, dialect_));
    if (command.size() == 1) return "";
    Strings complaints;
    // bmod takes one id.
    for (const std::string& id : id_arguments(jobs)) {
      std::string words = complaint_of(concat(command, {id}));
      if (!words.empty() && !has(complaints, words)) complaints.push_back(std::move(words));
    }
    return join(complaints, "\n");
  }

  bool can_edit(const std::string& option, bool /*removes*/) const override {
    return has({"-b", "-g", "-G", "-Lp", "-m", "-R", "-sla", "-sp", "-t", "-u", "-U", "-w"},
               split_once(option, ' ').first);
  }

  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    Strings complaints;
    for (Strings& argv : commands_for_ids({held ? "bstop" : "bresume"}, id_arguments(jobs)))
      complaints.push_back(complaint_of(std::move(argv)));
    std::erase(complaints, "");
    return join(complaints, "\n");
  }

  void read_history(const HistoryQuery& query, const HistorySink& sink) override {
    if (!history_ || !history_->serves(query)) history_ = {query, fetch_history(query)};
    history_->deliver(query, sink);
  }

  QueueSample sample_queue() override {
    return sample_of(list_jobs(sample_fields, {"-u", "all"}), os::login_name());
  }

  ClusterSnapshot snapshot() override {
    const QueueSample jobs = sample_queue();
    return snapshot_of(read_cluster({"bqueues", "-l"}), jobs);
  }

  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override {
    std::vector<LiveLoad> loads;
    for (const Strings& ids : split_ids(id_arguments(jobs))) {
      for (const Row& row : list_jobs("jobid jobindex stat cpu_used mem", ids)) {
        if (auto load = load_of(row)) loads.push_back(std::move(*load));
      }
    }
    return loads;
  }

 private:
  /// bjobs's exit status depends on the site, so only its output tells whether it answered.
  std::vector<Row> list_jobs(std::string_view fields, const Strings& options) const {
    const os::CommandResult result =
        commands_.query(concat({"bjobs", "-json", "-o", std::string(fields)}, options));
    if (master_is_away(result)) SchedulerCommands::fail(result);
    auto rows = read_rows(result.out);
    if (!rows && !contains(result.out, "{") && says_no_such_job(words_of(result))) return {};
    if (!rows && !result.ok()) SchedulerCommands::fail(result);
    if (!rows)
      throw UnreachableError("bjobs's output was cut short, or is not JSON; rq needs LSF 10.1 Fix Pack 2");
    for (const Row& row : *rows) {
      const std::string_view error = row.text("ERROR");
      if (!error.empty() && !says_no_such_job(error)) throw UnreachableError("bjobs: " + printable(error));
    }
    if (rows->empty() && !result.ok() && !trim(result.err).empty() && !says_no_such_job(result.err)) {
      SchedulerCommands::fail(result);
    }
    return std::move(*rows);
  }

  std::vector<Observation> observe_with(const Strings& options) const {
    std::vector<Observation> jobs;
    const Instant now = os::now();
    for (const Row& row : list_jobs(job_fields, options)) {
      if (auto seen = observation_of(row, dialect_, now)) jobs.push_back(std::move(*seen));
    }
    return jobs;
  }

  /// Empty if the command succeeded. Throws UnreachableError.
  std::string complaint_of(Strings argv) const {
    const os::CommandResult result = commands_.change(std::move(argv));
    if (master_is_away(result)) SchedulerCommands::fail(result);
    return result.ok() ? "" : errors_of(result);
  }

  std::vector<Observation> fetch_history(const HistoryQuery& query) const {
    if (query.all_users && hides_other_jobs(optional_output({"bparams", "-a"}))) {
      throw UnsupportedError("this cluster does not show other people's jobs");
    }
    Strings filter{"-u", query.all_users ? "all" : os::login_name()};
    if (!query.account.empty()) filter.insert(filter.end(), {"-P", query.account});
    const std::string since =
        format_utc(std::max(query.range.since, distant_past + one_day), "%Y/%m/%d/%H:%M,");
    std::vector<Observation> listed = observe_with(concat(filter, {"-a"}));
    const os::CommandResult result = commands_.query(concat({"bacct", "-l", "-C", since}, filter));
    if (!result.ok() && !says_no_such_job(words_of(result))) SchedulerCommands::fail(result);
    if (contains(result.out, "Job <") && !contains(result.out, "SUMMARY:"))
      throw UnreachableError("bacct's output was cut short");
    return join_histories(read_bacct(result.out, dialect_, os::now()), std::move(listed));
  }

  std::string optional_output(Strings argv) const {
    os::CommandResult result = commands_.query(std::move(argv));
    return result.ok() ? std::move(result.out) : "";
  }

  ClusterText read_cluster(Strings bqueues) const {
    const auto stated = site_.env.find("LSF_ENVDIR");
    const Path folder = stated == site_.env.end() ? os::variable("LSF_ENVDIR") : stated->second;
    return {.queues = commands_.output(std::move(bqueues)),
            .slots = optional_output({"bhosts", "-o", "host_name status max njobs", "-json"}),
            .hosts = optional_output({"lshosts", "-w"}),
            .gpus = optional_output({"lshosts", "-gpu"}),
            .groups = optional_output({"bmgroup", "-r", "-w"}),
            .parameters = optional_output({"bparams", "-a"}),
            .identity = optional_output({"lsid"}),
            .config = os::read_file((folder.empty() ? "/etc" : folder) / "lsf.conf").value_or("")};
  }

  SiteSettings site_;
  Dialect dialect_;
  SchedulerCommands commands_;
  std::optional<FetchedHistory> history_;
};

}  // namespace

Backend backend() {
  return {.name = "lsf",
          .directive_prefix = "#BSUB",
          .dialect_keys = {{"unit", {"KB", "MB", "GB", "TB"}},
                           {"unit_suffix", {"true", "false"}},
                           {"reserve_scope", {"host", "task", "job"}},
                           {"limit_scope", {"job", "host", "task", "none"}},
                           {"gpu_resource"}},
          .submit_command = "bsub",
          .is_installed =
              [](std::string_view folders) {
                return os::find_program("bsub", folders) && os::find_program("bqueues", folders);
              },
          .connect = connect_to<LsfCluster>,
          .cluster_variables = {"LSF_ENVDIR"},
          .read_option = read_typed_option};
}

}  // namespace rq::lsf
