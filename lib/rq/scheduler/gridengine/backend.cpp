#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/environment.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/gridengine/client.hpp"
#include "rq/scheduler/gridengine/directives.hpp"
#include "rq/scheduler/gridengine/outcome.hpp"
#include "rq/scheduler/gridengine/queried_jobs.hpp"
#include "rq/scheduler/gridengine/request.hpp"
#include "rq/scheduler/gridengine/resizing.hpp"
#include "rq/scheduler/gridengine/snapshot.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/script/launcher.hpp"

namespace rq::gridengine {
namespace {

/// Records are only roughly in order of time, and clocks differ.
constexpr Seconds accounting_slack = 1h;

class GridEngine final : public Scheduler {
 public:
  explicit GridEngine(const SchedulerSetup& setup)
      : site_(setup.site), dialect_(dialect_of(site_)), client_(site_) {}

  Traits traits() const override {
    return {.index_variable = "SGE_TASK_ID",
            .cores_expression = "$NSLOTS",
            .first_index = 1,
            .max_array_size = 75'000,
            .single_range_arrays = true,
            .updates_directives = true,
            .after_job_directive = "-hold_jid {}",
            .hold_directive = "-h",
            .options_beyond_snapshot = {"-ar *", "*hostname=*", "-l h=*", "*,h=*", "*q *@*", "-h",
                                        "-hold_jid*", "-a *"},
            .options_of_one_task = {"-o *", "-e *", "-j *"},
            .core_variables = {"NSLOTS"},
            .submit_folder_variable = "SGE_O_WORKDIR"};
  }

  bool forgets_jobs() override {
    return site_.setting("run_records", client_.can_read_accounting() ? "false" : "true") == "true";
  }

  Discovery discover() override {
    Discovery discovery = discover_queues(client_.configuration());
    const Count most_tasks = to_integer(client_.global_settings()["max_aj_tasks"]).value_or(0);
    if (most_tasks > 0) discovery.max_array_size = most_tasks;
    discovery.site_name = trim(os::read_file(client_.common_folder() / "cluster_name").value_or(""));
    mark_default_queues(discovery);
    if (!client_.can_read_accounting())
      discovery.notes.emplace_back(
          "the accounting file cannot be read from here, so rq asks qacct about finished jobs");
    return discovery;
  }

  Directives read_script(std::string_view script) const override { return parse_script(script, dialect_); }
  Directives read_directives(const Strings& directives) const override {
    return parse_directives(directives, dialect_);
  }

  Invocation prepare(const Submission& submission) const override {
    const SentSize sent = size_to_ask(submission);
    const std::string environment = environment_for(sent.size, submission.partition, submission.directives);
    Invocation invocation = qsub_invocation(submission, dialect_for(sent), environment);
    invocation.argv.insert(invocation.argv.begin(), client_.commands().program("qsub"));
    invocation.environment = submission.environment;
    invocation.environment.set("LC_ALL", "C");
    invocation.directory = submission.directory;
    if (submission.sent.decided.disk)
      invocation.notes.emplace_back(
          "Grid Engine has no standard resource for disk, so none was asked for; name the site's own with "
          "--directive '-l NAME=SIZE'");
    return invocation;
  }

  JobFiles files_of(const Submission& submission) const override { return job_files(submission, dialect_); }

  SubmitAnswer submit(const Submission& submission, const Invocation& invocation) override {
    try {
      save_environment(submission, scheduler_variables(submission.directives));
    } catch (const Error& error) {
      return {.status = SendStatus::not_sent, .message = error.what()};
    }
    return read_answer(client_.commands().send(invocation));
  }

  std::string job_id(std::string_view base_id, std::optional<Count> index) const override {
    return task_id(base_id, index);
  }

  /// The queue comes first, because jobs move from there to the accounting file.
  Status observe(const StatusQuery& query) override {
    Status status;
    if (query.jobs.empty() && !query.list_all) return status;
    const QueriedJobs queried(query.jobs);
    status.jobs = queued(queried, query.list_all);
    std::set<std::string> live;
    for (const Observation& job : status.jobs) {
      if (!is_final(job.state)) live.insert(job.job_id);
    }
    Instant oldest = distant_future;
    for (const JobRef& job : query.jobs) {
      if (!live.contains(job.job_id)) oldest = std::min(oldest, job.submitted);
    }
    try {
      if (oldest != distant_future) add_ended(status.jobs, queried, oldest - accounting_slack);
    } catch (const UnreachableError& error) {
      status.complete = false;
      status.warning = error.what();
    }
    return status;
  }

  void cancel(std::span<const JobRef> jobs) override { remove(confirmed_ids(jobs)); }

  std::string set_hold(std::span<const JobRef> jobs, bool held) override {
    Strings complaints;
    for (Strings& argv : commands_for_ids({held ? "qhold" : "qrls"}, confirmed_ids(jobs))) {
      const os::CommandResult result = client_.commands().query(std::move(argv));
      if (!result.ok()) complaints.push_back(complaint_in(result));
    }
    return join(complaints, "\n");
  }

  bool can_edit(const std::string& option, bool removes) const override {
    return !removes && has({"-a", "-ar", "-hold_jid", "-js", "-l", "-m", "-M", "-p", "-r", "-R"},
                           split_once(option, ' ').first);
  }

  std::string update(std::span<const JobRef> jobs, const Change& change) override {
    const Dialect dialect = dialect_for(change.sent);
    const std::string needed = environment_for(change.sent.size, change.to_partition, change.directives);
    Strings complaints;
    std::map<Strings, Strings> numbers_by_options;
    for (const QueueEntry& entry : alterable(jobs, complaints)) {
      // A parallel environment cannot be taken off, but it can have one slot.
      const std::string& environment = needed.empty() ? entry.parallel_environment : needed;
      numbers_by_options[qalter_options(change, entry.resources, dialect, environment)].push_back(
          entry.number);
    }
    numbers_by_options.erase(Strings{});
    for (const auto& [options, numbers] : numbers_by_options) {
      for (const std::string& list : id_lists(numbers)) {
        const os::CommandResult result =
            client_.commands().change(concat(concat({"qalter"}, options), {list}));
        if (!result.ok()) complaints.push_back(complaint_in(result));
      }
    }
    return join(complaints, "\n");
  }

  void read_history(const HistoryQuery& query, const HistorySink& sink) override {
    const std::string user = query.all_users ? "" : os::login_name();
    std::set<std::string> live;
    const auto offer = [&](Observation&& job) {
      if (query.covers(job)) sink.job(std::move(job));
    };
    const std::vector<QueueEntry> entries = client_.listing(query.all_users ? "*" : user, true);
    std::set<std::string> own_numbers;
    for (const QueueEntry& entry : entries) {
      if (entry.owner == os::login_name()) own_numbers.insert(entry.number);
    }
    auto details = client_.details(own_numbers);
    for (const QueueEntry& entry : entries) {
      for (Observation& job : observe_entry(entry, details[entry.number], dialect_, os::now())) {
        live.insert(job.job_id);
        offer(std::move(job));
      }
    }
    JobCollector collector(dialect_, [&](Observation&& job) {
      if (!live.contains(job.job_id)) offer(std::move(job));
    });
    client_.read_records(
        user, query.range.since - accounting_slack,
        [&](Record&& record) { collector.add(std::move(record)); },
        [&](const std::string& why) { sink.bad_row(0, why); });
    collector.finish();
  }

  Topology topology() override { return topology_of(client_.hosts()); }
  QueueSample sample_queue() override { return sample_of(client_.listing("*"), os::login_name()); }

  ClusterSnapshot snapshot() override {
    const std::vector<QueueEntry> entries = client_.listing("*");
    return snapshot_of(parse_hosts(client_.commands().output({"qhost", "-xml", "-q", "-F"})), entries,
                       dialect_, os::now());
  }

  std::vector<LiveLoad> live_load(std::span<const JobRef> jobs) override {
    auto details = details_of(jobs);
    std::vector<LiveLoad> loads;
    for (const JobRef& job : jobs) {
      const auto& by_task = details[number_of(job)].loads;
      const auto load = by_task.find(job.index.value_or(1));
      if (load != by_task.end()) loads.push_back({job.job_id, load->second.cpu, load->second.mem});
    }
    return loads;
  }

 private:
  /// A job that names no queue may run in any, unless the default options name some.
  void mark_default_queues(Discovery& discovery) const {
    Strings names;
    for (const Path& file : {client_.common_folder() / "sge_request", os::home_folder() / ".sge_request"}) {
      try {
        if (os::file_exists(file))
          names = concat(std::move(names), parse_option_file(file, dialect_).partitions);
      } catch (const InputError& error) {
        discovery.notes.push_back(fmt::format("{}: {}", file.string(), error.what()));
      }
    }
    for (DiscoveredQueue& found : discovery.queues)
      found.queue.is_default = has(names, found.queue.partition);
    std::ranges::stable_partition(discovery.queues,
                                  [](const DiscoveredQueue& found) { return found.queue.is_default; });
  }

  Dialect dialect_for(const SentSize& sent) const {
    Dialect dialect = dialect_;
    if (!sets_gpus(sent, dialect) || !dialect.gpu_resource.empty()) return dialect;
    find_gpu_resource(dialect, client_.complexes());
    if (!dialect.gpu_resource.empty()) return dialect;
    throw UnsupportedError(
        "found no resource for GPUs in qconf -sc; set site.gridengine.gpu_resource to its name");
  }

  /// The parallel environment that gives this shape: a directive's, the profile's, or one that the cell has.
  std::string environment_for(const Grant& grant, const std::string& queue, const Strings& directives) const {
    std::string name = named_environment(directives);
    if (!name.empty() || grant.total_cores() == 1) return name;
    const bool any_spread = grant.layout.free_nodes;
    if (grant.nodes == 1 && !dialect_.single_node_pe.empty()) return dialect_.single_node_pe;
    if (any_spread && !dialect_.multi_node_pe.empty()) return dialect_.multi_node_pe;

    const AllocationRules rules = client_.allocation_rules(std::string(split_once(queue, ',').first));
    if (grant.nodes == 1) name = single_node_environment(rules);
    if (name.empty() && !any_spread) name = environment_with(rules, grant.cores);
    if (name.empty() && (any_spread || grant.exclusive)) {
      name = dialect_.multi_node_pe.empty() ? spreading_environment(rules) : dialect_.multi_node_pe;
    }
    if (!name.empty()) return name;
    throw UnsupportedError(fmt::format(
        "no parallel environment here gives {} on {}; {}, or name one with the directive '-pe NAME'",
        counted(grant.cores, "slot"),
        grant.nodes == 1 ? "one node" : "each of " + counted(grant.nodes, "node"),
        grant.nodes == 1 ? "ask for one core" : "ask for --tasks without --nodes"));
  }

  std::map<std::string, JobDetails> details_of(std::span<const JobRef> jobs) const {
    std::set<std::string> numbers;
    for (const JobRef& job : jobs) {
      if (all_digits(number_of(job))) numbers.insert(number_of(job));
    }
    return client_.details(numbers);
  }

  /// The ids of those jobs whose numbers have not passed to other jobs, with an array's tasks as ranges.
  Strings confirmed_ids(std::span<const JobRef> jobs) const {
    const auto details = details_of(jobs);
    std::map<std::string, std::set<Count>> tasks;
    Strings ids;
    for (const JobRef& job : jobs) {
      const auto found = details.find(number_of(job));
      if (found == details.end() || !describes(found->second, job)) continue;
      if (job.index) {
        tasks[found->first].insert(*job.index);
      } else {
        ids.push_back(found->first);
      }
    }
    for (const auto& [number, indices] : tasks) {
      for (const IndexRange& range : index_ranges(std::vector(indices.begin(), indices.end()))) {
        ids.push_back(fmt::format("{}.{}-{}:{}", number, range.first, range.last, range.step));
      }
    }
    return ids;
  }

  /// The listing shows neither tokens nor errors, so the details of some jobs are asked for too. rq's own
  /// jobs in the error state would wait for ever: they have failed, and the caller must remove them.
  std::vector<Observation> queued(const QueriedJobs& queried, bool list_all) const {
    const std::vector<QueueEntry> entries = client_.listing(os::login_name());
    std::set<std::string> unclear;
    for (const QueueEntry& entry : entries) {
      if (queried.has_number(entry.number) ? entry.is_in_error() : queried.has_unanswered())
        unclear.insert(entry.number);
    }
    auto details = client_.details(unclear);
    std::vector<Observation> jobs;
    for (const QueueEntry& entry : entries) {
      for (Observation& job : observe_entry(entry, details[entry.number], dialect_, os::now())) {
        if (entry.is_in_error() && queried.was_submitted_by_rq(job)) {
          job.state = State::failed;
          job.must_be_removed = true;
        }
        // Only the total of slots is shown, so the ledger knows better what each node gets.
        if (queried.holds(job) && spreads(entry.parallel_environment, dialect_))
          job.held = {.time = job.held.time};
        if (list_all || queried.holds(job)) jobs.push_back(std::move(job));
      }
    }
    return jobs;
  }

  void add_ended(std::vector<Observation>& jobs, const QueriedJobs& queried, Instant since) const {
    std::map<std::string, std::size_t> listed;
    for (std::size_t at = 0; at < jobs.size(); ++at) listed[jobs[at].job_id] = at;
    JobCollector collector(dialect_, [&](Observation&& job) {
      if (!queried.holds(job) || job.submitted < since) return;
      const auto found = listed.find(job.job_id);
      if (found == listed.end()) return jobs.push_back(std::move(job));
      Observation& from_queue = jobs[found->second];
      if (!from_queue.must_be_removed) return;
      job.must_be_removed = true;
      if (job.runs.empty()) job.reason = from_queue.reason;
      from_queue = std::move(job);
    });
    client_.read_records(
        os::login_name(), since, [&](Record&& record) { collector.add(std::move(record)); },
        [](const std::string&) {});
    collector.finish();
  }

  /// qalter changes an array as a whole, so all that is left of one must be waiting, and be among `jobs`.
  std::vector<QueueEntry> alterable(std::span<const JobRef> jobs, Strings& complaints) const {
    const auto details = details_of(jobs);
    std::set<std::string> ids;
    for (const JobRef& job : jobs) {
      const auto found = details.find(number_of(job));
      if (found != details.end() && describes(found->second, job)) ids.insert(job.job_id);
    }
    std::map<std::string, QueueEntry> chosen;
    std::set<std::string> mixed;
    for (QueueEntry& entry : client_.listing(os::login_name())) {
      const auto is_asked = [&](Count task) { return ids.contains(task_id(entry.number, task)); };
      if (!entry.is_waiting() || !std::ranges::all_of(entry.tasks, is_asked)) mixed.insert(entry.number);
      if (entry.is_waiting() && (ids.contains(entry.number) || std::ranges::any_of(entry.tasks, is_asked))) {
        chosen[entry.number] = entry;
      }
    }
    std::vector<QueueEntry> entries;
    for (auto& [number, entry] : chosen) {
      if (!mixed.contains(number)) {
        entries.push_back(std::move(entry));
        continue;
      }
      complaints.push_back(
          fmt::format("Grid Engine changes an array only as a whole, and other tasks of {} are running or "
                      "were not selected",
                      number));
    }
    return entries;
  }

  /// qalter lists its successes along with its failures.
  static std::string complaint_in(os::CommandResult result) {
    Strings lines;
    for (const std::string_view line : split_lines(result.out)) {
      if (!line.starts_with("modified ")) lines.emplace_back(line);
    }
    result.err = join(lines, "\n") + "\n" + result.err;
    result.out.clear();
    return result.describe();
  }

  void remove(const Strings& ids) const {
    for (const std::string& list : id_lists(ids)) {
      const os::CommandResult result = client_.commands().query({"qdel", list});
      const std::string said = result.out + result.err;
      const auto is_harmless = [](std::string_view line) {
        return contains_any(line, {"does not exist", "deleted", "deletion"});
      };
      const bool all_gone =
          result.exited_with(1) && !said.empty() && std::ranges::all_of(split_words(said, "\n"), is_harmless);
      if (!result.ok() && !all_gone) SchedulerCommands::fail(result);
    }
  }

  SiteSettings site_;
  Dialect dialect_;
  Client client_;
};

void read_accounting_dump(TextReader& dump, const HistorySink& sink) {
  JobCollector collector({}, sink.job);
  while (const auto line = dump.next_line()) {
    std::optional<Record> record;
    try {
      record = parse_record(*line);
    } catch (const InputError& error) {
      sink.bad_row(dump.line_number(), error.what());
    }
    if (record) collector.add(std::move(*record));
  }
  collector.finish();
}

/// PBS and Torque have a qsub too.
bool has_commands(std::string_view folders) {
  return os::find_program("qconf", folders) && os::find_program("qsub", folders);
}

}  // namespace

Backend backend() {
  return {.name = "gridengine",
          .directive_prefix = "#$",
          .dialect_keys = dialect_keys(),
          .submit_command = "qsub",
          .is_installed = has_commands,
          .connect = connect_to<GridEngine>,
          .recognises_dump = is_accounting_file,
          .read_dump = read_accounting_dump,
          .cluster_variables = {"SGE_ROOT", "SGE_CELL", "SGE_QMASTER_PORT"},
          .read_option = read_typed_option};
}

}  // namespace rq::gridengine
