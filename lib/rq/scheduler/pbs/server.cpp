#include "rq/scheduler/pbs/server.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "rq/os/clock.hpp"
#include "rq/os/identity.hpp"
#include "rq/scheduler/common/id_lists.hpp"
#include "rq/scheduler/pbs/qsub.hpp"
#include "rq/scheduler/pbs/snapshot.hpp"

namespace rq::pbs {
namespace {

constexpr Seconds settings_lifetime = 1h;
/// A daily pass may miss a day.
constexpr Seconds history_needed = 2 * one_day;

/// Only real ids, each once: qdel reads the word `all` as every job.
Strings distinct_ids(Strings ids) {
  std::erase_if(ids, [](const std::string& id) { return !JobId::parse(id); });
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Strings job_ids_of(std::span<const JobRef> jobs) {
  Strings ids;
  for (const JobRef& job : jobs) ids.push_back(job.job_id);
  return distinct_ids(std::move(ids));
}

bool says_job_is_gone(std::string_view line) {
  return contains_any(line, {"Unknown Job Id", "Job has finished", "nonexistent job id"});
}

/// The numbers of the jobs that a listing shows, or says that it does not know.
std::set<std::string> numbers_answered(const Listing& listing, std::string_view errors) {
  std::set<std::string> numbers;
  const auto add = [&](std::string_view word) {
    if (const auto id = JobId::parse(word)) numbers.insert(id->number);
  };
  for (const Record& record : listing.records) add(record.name);
  for (const std::string_view line : split_lines(errors)) {
    if (says_job_is_gone(line)) std::ranges::for_each(split_words(line), add);
  }
  return numbers;
}

bool server_is_away(const os::CommandResult& result) {
  return !result.exited() ||
         contains_any(result.err, {"cannot connect", "Couldn't connect", "Cannot connect"});
}

}  // namespace

std::optional<Product> installed_product(std::string_view folders) {
  const auto qstat = os::find_program("qstat", folders);
  // Grid Engine has no pbsnodes. Slurm can install look-alikes of all three, but none of qmove.
  for (const std::string_view name : {"qsub", "pbsnodes", "qmove"}) {
    if (!qstat || !os::find_program(name, folders)) return std::nullopt;
  }
  const os::CommandResult result = os::run({.argv = {qstat->string(), "--version"}, .deadline = 10s});
  const std::string version = lower_case(result.out + result.err);
  if (contains(version, "pbs_version")) return Product::pbs;
  if (contains(version, "version:")) return Product::torque;
  return std::nullopt;
}

Server::Server(const SchedulerSetup& setup, JobDialect dialect)
    : setup_(setup), dialect_(std::move(dialect)), commands_(setup.site, {"PBS_QSTAT_"}) {}

std::string Server::cached_output(const Strings& argv, const std::string& name) const {
  if (auto known = cache().find(name); known && known->age < settings_lifetime) return std::move(known->text);
  return uncached_outputs_[name] = commands_.output(argv);
}

const Cluster& Server::settings() const {
  if (settings_) return *settings_;
  Cluster& cluster = settings_.emplace(Cluster{.dialect = dialect_});
  try {
    const Listing servers = read_listing(cached_output({"qstat", "-Bf"}, "server"));
    if (!servers.records.empty()) cluster.server = servers.records.front();
    cluster.queues = read_listing(cached_output({"qstat", "-Qf"}, "queues")).records;
  } catch (const UnreachableError&) {
    // The submission that follows will report that the server is away.
    uncached_outputs_.clear();
  }
  return cluster;
}

bool Server::forgets_jobs() {
  const bool forgets = history_duration(settings().server, dialect_.product) < history_needed;
  for (const auto& [name, text] : std::exchange(uncached_outputs_, {})) {
    if (!setup_.read_only) cache().keep(name, text);
  }
  return forgets;
}

Cluster Server::read_cluster() {
  const Listing servers = read_listing(commands_.output({"qstat", "-Bf"}));
  Listing queues = read_listing(commands_.output({"qstat", "-Qf"}));
  if (servers.records.empty() || !queues.whole)
    throw UnreachableError("qstat's description of the server was cut short");
  return {dialect_, servers.records.front(), std::move(queues.records), list_nodes()};
}

Discovery Server::discover() { return discovery_of(read_cluster(), os::login_name(), os::group_names()); }
Topology Server::topology() { return topology_of(read_cluster()); }

Directives Server::directives_of(const OptionList& options) const {
  Directives directives;
  count_size(options, directives);
  read_common_options(options, dialect_.product, directives);
  return directives;
}

Directives Server::read_script(std::string_view script) const {
  Strings warnings;
  OptionList options = read_options(leading_directives(script, "#PBS", warnings), dialect_.product);
  if (dialect_.product == Product::pbs) drop_repeated_resources(options, warnings);
  Directives directives = directives_of(options);
  // The shell that -S names is handed the script as a command, so it obeys a #! line.
  if (script.starts_with("#!")) directives.interpreter.clear();
  directives.warnings.insert(directives.warnings.end(), warnings.begin(), warnings.end());
  return directives;
}

Directives Server::read_directives(const Strings& directives) const {
  return directives_of(read_options(split_directives(directives), dialect_.product));
}

Resources Server::resources_to_send(const OptionList& options, SentSize sent, const Grant& counted) const {
  Decided& decided = sent.decided;
  if (decided.exclusive && !decided.cores && !sent.size.layout.has_tasks() && counted.cores > 1) {
    // Exclusive use keeps others off a node, but a site's cgroups would still hold the job to one core.
    Directives written;
    count_size(options, written);
    if (!written.size.cores && !written.size.nodes) {
      sent.size.cores = counted.cores;
      decided.cores = true;
    }
  }
  Resources resources = resized(options, sent);
  if (decided.time && sent.size.time) {
    const auto least = reported_clock(resources.value_of("min_walltime"));
    const bool shrinks = least && least <= sent.size.time;
    if (!shrinks) {
      resources.take("min_walltime");
      resources.take("max_walltime");
    }
    resources.set(shrinks ? "max_walltime" : "walltime", format_clock_duration(*sent.size.time));
  }
  return resources;
}

Invocation Server::prepare(const Submission& submission) const {
  const OptionList options = read_options(split_directives(submission.directives), dialect_.product);
  Resources resources = resources_to_send(options, submission.sent, submission.grant);
  if (!submission.qos.empty()) set_qos(submission.qos, resources);
  Strings command = concat({commands_.program("qsub")}, resources.arguments());
  // Otherwise PBS's qsub hands the job to a process that it leaves behind, whose answer can get lost.
  if (dialect_.product == Product::pbs && !has_option(options, "-f")) command.emplace_back("-f");
  if (submission.array) std::ranges::copy(array_arguments(*submission.array), std::back_inserter(command));
  return qsub_invocation(std::move(command), submission, options, dialect_.product);
}

JobFiles Server::files_of(const Submission& submission) const {
  return job_files(submission, read_options(split_directives(submission.directives), dialect_.product),
                   dialect_.product);
}

SubmitAnswer Server::submit(const Submission& /*submission*/, const Invocation& invocation) {
  return read_qsub_answer(commands_.send(invocation), dialect_.product);
}

std::string Server::job_id(std::string_view base_id, std::optional<Count> index) const {
  return index ? replace_all(base_id, "[]", fmt::format("[{}]", *index)) : std::string(base_id);
}

Strings Server::selected_ids(const os::CommandResult& result) {
  if (!result.ok()) SchedulerCommands::fail(result);
  Strings ids;
  for (const std::string_view line : split_lines(result.out)) {
    if (const auto id = JobId::parse(trim(line))) ids.push_back(id->base_id());
  }
  return ids;
}

Status Server::observe_ids(const Strings& ids) {
  Status status;
  for (const Strings& part : split_ids(distinct_ids(ids))) {
    const auto [result, listing] = list_jobs(part);
    // The exit status is that of the last bad id, so each id's own answer is what counts.
    const std::set<std::string> answered = numbers_answered(listing, result.err);
    if (server_is_away(result) || (answered.empty() && !result.ok())) SchedulerCommands::fail(result);
    const auto missed = std::ranges::find_if(
        part, [&](const std::string& id) { return !answered.contains(JobId::parse(id)->number); });
    if (!listing.whole || missed != part.end()) {
      status.complete = false;
      status.warning =
          listing.whole ? "qstat said nothing about job " + *missed : "qstat's output was cut short";
    }
    std::ranges::move(observations_of(listing.records, dialect_), std::back_inserter(status.jobs));
  }
  return status;
}

Status Server::observe(const StatusQuery& query) {
  Strings ids;
  std::optional<Instant> oldest_unanswered;
  for (const JobRef& job : query.jobs) {
    ids.push_back(base_id_of(job));
    if (ids.back().empty())
      oldest_unanswered = std::min(job.submitted, oldest_unanswered.value_or(job.submitted));
  }
  if (query.list_all || oldest_unanswered) {
    std::ranges::move(select_jobs({"-u", os::login_name()}, oldest_unanswered), std::back_inserter(ids));
  }
  return observe_ids(ids);
}

std::string Server::run_on(const Strings& command, const Strings& ids) const {
  Strings complaints;
  for (Strings& argv : commands_for_ids(command, ids)) {
    const os::CommandResult result = commands_.change(std::move(argv));
    if (server_is_away(result)) SchedulerCommands::fail(result);
    if (!result.ok()) complaints.push_back(errors_of(result));
  }
  return join(complaints, "\n");
}

void Server::cancel(std::span<const JobRef> jobs) {
  const std::string complaints = run_on({"qdel"}, job_ids_of(jobs));
  auto lines = split_lines(complaints);
  std::erase_if(lines, [](std::string_view line) {
    return says_job_is_gone(line) || contains(line, "invalid for state of job");
  });
  if (!lines.empty()) throw Error(join(lines, "\n"), Exit::refused);
}

Strings Server::alterable_ids(std::span<const JobRef> jobs, Strings& /*complaints*/) {
  return job_ids_of(jobs);
}

void Server::read_history(const HistoryQuery& query, const HistorySink& sink) {
  if (!history_ || !history_->serves(query)) {
    const Listing servers = read_listing(commands_.output({"qstat", "-Bf"}));
    if (servers.records.empty()) throw UnreachableError("qstat's description of the server was cut short");
    if (history_duration(servers.records.front(), dialect_.product) == 0s) {
      throw UnsupportedError(
          "this server keeps no finished jobs; ask the site for its accounting logs, and import those files");
    }
    if (query.all_users && !servers.records.front().is_true("query_other_jobs")) {
      throw UnsupportedError("this server does not show other people's jobs");
    }
    Status status = observe_ids(
        select_jobs(query.all_users ? Strings{} : Strings{"-u", os::login_name()}, query.range.since));
    if (!status.complete) throw UnreachableError(status.warning);
    history_ = {query, std::move(status.jobs)};
  }
  history_->deliver(query, sink);
}

std::vector<Record> Server::all_live_jobs() {
  auto [result, listing] = list_jobs({});
  if (!result.ok()) SchedulerCommands::fail(result);
  if (!listing.whole) throw UnreachableError("qstat's output was cut short");
  return std::move(listing.records);
}

QueueSample Server::sample_queue() { return sample_of(all_live_jobs(), dialect_, os::login_name()); }

ClusterSnapshot Server::snapshot() {
  const Cluster cluster = read_cluster();
  const bool has_reservations = dialect_.product == Product::pbs && commands_.has_program("pbs_rstat");
  ClusterSnapshot snapshot =
      snapshot_of(cluster, has_reservations ? commands_.query({"pbs_rstat", "-f"}).out : "", os::now());
  has_short_listing(cluster) ? add_jobs(snapshot, all_live_jobs(), dialect_)
                             : add_queued_counts(snapshot, cluster);
  return snapshot;
}

std::vector<LiveLoad> Server::live_load(std::span<const JobRef> jobs) {
  std::vector<LiveLoad> loads;
  for (const Observation& job : observe_ids(job_ids_of(jobs)).jobs) {
    if (job.state != State::running || job.runs.empty() || !job.runs.back().cpu) continue;
    loads.push_back({job.job_id, job.runs.back().cpu, job.runs.back().peak_mem});
  }
  return loads;
}

}  // namespace rq::pbs
