#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/scheduler/pbs/accounting.hpp"
#include "rq/scheduler/pbs/routes.hpp"
#include "rq/scheduler/pbs/select.hpp"
#include "rq/scheduler/pbs/server.hpp"
#include "rq/scheduler/registry.hpp"

namespace rq::pbs {
namespace {

class PbsServer final : public Server {
 public:
  explicit PbsServer(const SchedulerSetup& setup)
      : Server(setup, {Product::pbs, SelectDialect(setup.site).gpu_resource}), select_(setup.site) {}

  Traits traits() const override {
    return {.index_variable = "PBS_ARRAY_INDEX",
            .min_array_size = 2,
            .max_array_size = 10'000,
            .single_range_arrays = true,
            .routes_jobs = true,
            .poll_interval = 60s,
            .per_node_launcher = {commands().program("pbsdsh"), "--"},
            .launcher_is_bare = true,
            .node_variables = {"PBS_*", "*_VISIBLE_DEVICES"},
            .after_job_directive = "-W depend=afterany:{}",
            .hold_directive = "-h",
            .options_beyond_snapshot = {"*:host=*", "*=host=*", "*vnode=*", "-h", "*depend=*", "-a *"},
            .options_of_one_task = {"-o *", "-e *", "-j *"},
            .core_variables = {"NCPUS", "OMP_NUM_THREADS"},
            .submit_folder_variable = "PBS_O_WORKDIR"};
  }

  /// A routing queue gives an id even to a job that none of its destinations takes, and then discards it.
  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    SubmitAnswer answer = Server::submit(submission, invocation);
    if (answer.status != SendStatus::accepted) return answer;
    const Record* const route = routing_queue(settings(), submission.partition);
    if (route == nullptr) return answer;
    const os::CommandResult result = with_history({"qstat", answer.base_id});
    if (!result.exited() || !contains(result.err, "Unknown Job Id")) return answer;
    const std::string_view ends = route->text("route_destinations");
    const std::string why =
        fmt::format("none of the destinations of the routing queue {} ({}) takes it", route->name, ends);
    // A job may also be unknown because it has ended already, or has gone to another server.
    if (has_history_ && !contains(ends, "@")) {
      return {.status = SendStatus::refused,
              .message = fmt::format("PBS discarded job {}: {}; see their limits with qstat -Qf",
                                     answer.base_id, why)};
    }
    if (!answer.message.empty()) answer.message += "\n";
    answer.message += fmt::format("PBS no longer lists job {}: probably {}", answer.base_id, why);
    return answer;
  }

 private:
  /// Runs a command with `-x`, or without it once the server has said, with exit status 0, that it has no
  /// history.
  os::CommandResult with_history(Strings argv) {
    if (has_history_) {
      Strings asking = argv;
      asking.insert(asking.begin() + 1, "-x");
      os::CommandResult result = commands().query(std::move(asking));
      if (!contains(result.err, "not configured to maintain job history")) return result;
      has_history_ = false;
    }
    return commands().query(std::move(argv));
  }

  JobListing list_jobs(const Strings& ids) override {
    // Not JSON, which some versions print for the first id only.
    Strings argv = concat({"qstat", "-t", "-f", "-w"}, ids);
    JobListing jobs{ids.empty() ? commands().query(std::move(argv)) : with_history(std::move(argv))};
    jobs.listing = read_listing(jobs.result.out);
    return jobs;
  }

  Strings select_jobs(const Strings& options, std::optional<Instant> finished_since) override {
    Strings argv = concat({"qselect"}, options);
    Strings ids = selected_ids(commands().query(argv));
    if (!finished_since) return ids;
    // A job's last change is its end. The hour allows for the server's clock.
    const Instant since = std::max(*finished_since, distant_past + one_day) - 1h;
    os::CommandResult result = with_history(concat(argv, {"-tm.ge." + format_utc(since, "%Y%m%d%H%M")}));
    if (result.exited() && !result.ok()) result = with_history(std::move(argv));
    return concat(std::move(ids), selected_ids(result));
  }

  std::vector<Record> list_nodes() override {
    const os::CommandResult result = commands().query({"pbsnodes", "-a", "-F", "json"});
    Listing nodes = read_listing(result.out);
    return result.ok() && nodes.whole ? std::move(nodes.records) : std::vector<Record>{};
  }

  void count_size(const OptionList& options, Directives& directives) const override {
    count_select(resources_in(options), select_, directives);
  }

  Resources resized(const OptionList& options, const SentSize& sent) const override {
    return resized_select(resources_in(options), sent, select_);
  }

  void set_qos(const std::string& /*qos*/, Resources& /*resources*/) const override {
    throw UnsupportedError(
        "PBS has no QOS; if this site has a resource for one, ask with --directive '-l NAME=VALUE'");
  }

  Strings array_arguments(const Array& array) const override { return {"-J", format_array(array)}; }

  /// An array is altered as a whole, so all of its waiting tasks must be among `jobs`.
  Strings alterable_ids(std::span<const JobRef> jobs, Strings& complaints) override {
    std::set<std::string> chosen;
    std::set<std::string> base_ids;
    StatusQuery tasks;
    for (const JobRef& job : jobs) {
      const std::string base_id = base_id_of(job);
      if (base_id.empty()) continue;
      chosen.insert(job.job_id);
      if (base_ids.insert(base_id).second && contains(base_id, "[]")) tasks.jobs.push_back(job);
    }
    const Status status = observe(tasks);
    if (!status.complete) throw UnreachableError(status.warning);
    for (const Observation& task : status.jobs) {
      if (!is_waiting(task.state) || chosen.contains(task.job_id) || base_ids.erase(task.base_id) == 0)
        continue;
      complaints.push_back(
          fmt::format("PBS changes an array only as a whole; select every waiting task of {}", task.base_id));
    }
    return {base_ids.begin(), base_ids.end()};
  }

  SelectDialect select_;
  bool has_history_ = true;
};

}  // namespace

Backend backend() {
  return {.name = "pbs",
          .directive_prefix = "#PBS",
          .dialect_keys = {{"request", {"select", "job"}},
                           {"gpu_resource"},
                           {"gpu_type_resource"},
                           {"disk_resource"}},
          .submit_command = "qsub",
          .is_installed = [](std::string_view folders) { return installed_product(folders) == Product::pbs; },
          .connect = connect_to<PbsServer>,
          .recognises_dump = is_accounting_log,
          .read_dump = read_accounting_log,
          .cluster_variables = cluster_variables(),
          .read_option =
              [](std::span<const std::string> words) { return read_typed_option(words, Product::pbs); },
          .explain_wait = explain_wait};
}

}  // namespace rq::pbs
