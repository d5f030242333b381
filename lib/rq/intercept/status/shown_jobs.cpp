#include "rq/intercept/status/shown_jobs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/model/shown_id.hpp"
#include "rq/scheduler/slurm/values.hpp"

namespace rq {
namespace {

// A status call is mostly the making of this statement, so it reads no more than a front end shows.
constexpr std::string_view select_shown =
    "SELECT id, shown_id, array_index, job_id, name, state, reason, exit_code,"
    " coalesce(job.partition, queue), i.partition, account, qos, comment, directory,"
    " (SELECT node FROM attempt WHERE job = id AND number = attempts),"
    " nodes, total_cores, total_mem_bytes, time_s, submitted, started, job.ended FROM ";

void name_as_slurm_does(ShownJob& job) {
  const auto [base_id, index] = split_once(job.scheduler_id, '_');
  job.id = base_id;
  job.index = to_integer(index);
}

std::vector<ShownJob> read_shown(Query rows) {
  std::vector<ShownJob> jobs;
  while (rows.next()) {
    ShownJob& job = jobs.emplace_back();
    rows.read(job.ledger_id, job.id, job.index, job.scheduler_id, job.name, job.state, job.reason,
              job.exit_code, job.partition, job.asked_partitions, job.account, job.qos, job.comment,
              job.directory, job.node, job.nodes, job.cores, job.mem, job.time_limit, job.submitted,
              job.started, job.ended);
    job.is_intercepted = !job.id.empty();
    if (!job.is_intercepted) name_as_slurm_does(job);
    if (job.state == State::running || is_final(job.state)) continue;
    job.started.reset();
    job.node.clear();
  }
  std::ranges::sort(jobs, {}, &ShownJob::ledger_id);
  return jobs;
}

}  // namespace

std::string ShownJob::task_id() const { return slurm::task_id(id, index); }

std::string ShownJob::own_number() const {
  return is_intercepted ? std::to_string(shown_id_of(ledger_id)) : id;
}

std::optional<ShownName> to_shown_name(std::string_view word) {
  const auto [task, step] = split_once(word, '.');
  const auto [number, indices] = split_once(task, '_');
  const auto id = to_integer(number);
  if (!id || !is_shown_id(*id)) return std::nullopt;
  ShownName name{.id = *id, .is_step = !step.empty()};
  if (!indices.empty() && indices != "*")
    name.indices = parse_array(replace_all(replace_all(indices, "[", ""), "]", "")).indices;
  return name;
}

std::vector<ShownJob> jobs_named(Ledger& ledger, const std::string& site, const ShownName& name) {
  const auto where = [&](std::string_view column, JobId value) {
    return read_shown(ledger.query(fmt::format("{}intercepted_job i CROSS JOIN job ON id = i.job WHERE {} = "
                                               "? AND site = ? AND shown_id NOT NULL",
                                               select_shown, column),
                                   value, site));
  };
  std::vector<ShownJob> jobs = where("shown_id", name.id);
  if (jobs.empty()) jobs = where("i.job", ledger_id_of(name.id));
  if (!name.indices.empty())
    std::erase_if(jobs, [&](const ShownJob& job) {
      return !job.index || !std::ranges::binary_search(name.indices, *job.index);
    });
  return jobs;
}

std::vector<ShownJob> intercepted_jobs(Ledger& ledger, const std::string& site, Instant since) {
  return read_shown(ledger.query(
      fmt::format(
          "{}intercepted_job i CROSS JOIN job ON id = i.job WHERE (i.ended IS NULL OR i.ended >= ?) AND"
          " site = ? AND +shown_id NOT NULL AND state != 'rejected'",
          select_shown),
      since, site));
}

std::vector<ShownJob> other_queued_jobs(Ledger& ledger, const std::string& site) {
  std::vector<ShownJob> jobs = read_shown(ledger.query(
      fmt::format(
          "{}job LEFT JOIN intercepted_job i ON id = i.job WHERE site = ? AND settled = 0 AND"
          " (state = 'deferred') = 0 AND +job_id NOT NULL AND source != 'others' AND shown_id IS NULL",
          select_shown),
      site));
  Query rows = ledger.query(
      "SELECT * FROM untracked_job WHERE site = ? AND NOT EXISTS (SELECT 1 FROM job WHERE"
      " job_id = untracked_job.job_id AND +site = ?1 AND +settled = 0)",
      site);
  while (rows.next()) {
    ShownJob& job = jobs.emplace_back();
    rows.get<std::string_view>();
    rows.read(job.scheduler_id, job.name, job.state, job.reason, job.partition, job.account, job.comment,
              job.node, job.nodes, job.cores, job.mem, job.time_limit, job.submitted, job.started, job.ended);
    name_as_slurm_does(job);
  }
  return jobs;
}

void keep_untracked_jobs(const Site& site, std::span<const Observation> jobs) {
  Ledger& ledger = site.ledger();
  // Most passes have no workflow and nothing to clear, and then need no write lock.
  if (!ledger.value<bool>("SELECT 1 FROM workflow WHERE site = ?1 AND NOT settled"
                          " UNION ALL SELECT 1 FROM untracked_job WHERE site = ?1",
                          site.name()))
    return;
  ledger.transact([&] {
    ledger.run("DELETE FROM untracked_job WHERE site = ?", site.name());
    if (!ledger.value<bool>(
            "SELECT 1 FROM workflow WHERE site = ? AND NOT settled AND ended IS NULL AND scheduler = 'slurm'",
            site.name()))
      return;
    for (const Observation& job : jobs) {
      const Run run = job.runs.empty() || is_waiting(job.state) ? Run{} : job.runs.back();
      const Count nodes = job.held.nodes.value_or(1);
      ledger.run("INSERT INTO untracked_job VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 site.name(), job.job_id, job.name, job.state, Reason::quoting(job.reason), job.partition,
                 job.account, job.comment, run.node, job.held.nodes,
                 job.held.cores ? std::optional{*job.held.cores * nodes} : std::nullopt,
                 job.held.mem ? std::optional{*job.held.mem * nodes} : std::nullopt, job.held.time,
                 job.submitted, run == Run{} ? std::nullopt : std::optional{run.started},
                 is_final(job.state) ? job.last_end() : std::nullopt);
    }
  });
}

}  // namespace rq
