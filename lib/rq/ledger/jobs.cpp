#include "rq/ledger/jobs.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/ledger/bulk_insert.hpp"
#include "rq/ledger/selection.hpp"
#include "rq/ledger/spending.hpp"
#include "rq/ledger/usage_blocks.hpp"

namespace rq {
namespace {

constexpr std::array source_names{"rq", "imported", "others"};
constexpr Count jobs_per_page = 2000;

// The members of a Job that are not stored as they are.
struct JobRowExtras {
  std::string source;
  std::optional<Count> cores;
  std::optional<Count> gpus;
  std::optional<Count> nodes;
  Grant grant;
};

// The one list of the table's columns, apart from id, version and recipe.
template <typename AnyJob, typename AnyExtras, typename Visit>
void job_columns(AnyJob& job, AnyExtras& extras, Visit column) {
  column("site", job.site);
  column("source", extras.source);
  column("state", job.state);
  column("settled", job.settled);
  column("queue", job.queue);
  column("account", job.account);
  column("user", job.user);
  column("class", job.job_class);
  column("name", job.name);
  column("pool", job.pool);
  column("submitted", job.submitted);
  column("eligible", job.eligible);
  column("started", job.started);
  column("ended", job.ended);
  column("attempts", job.attempts);
  column("exit_code", job.exit_code);
  column("reason", job.reason);
  column("job_id", job.job_id);
  column("submission", job.submission);
  column("task_index", job.task_index);
  column("partition", job.partition);
  column("qos", job.qos);
  column("key", job.key);
  column("key_part", job.key_part);
  column("input_bytes", job.input);
  column("revision", job.revision);
  column("retries_left", job.retries_left);
  column("cancel_requested", job.cancel_requested);
  column("missing_since", job.missing_since);
  column("last_seen", job.last_seen);
  column("requested_cores", job.requested.cores);
  column("requested_mem_bytes", job.requested.mem);
  column("requested_gpus", job.requested.gpus);
  column("requested_nodes", job.requested.nodes);
  column("requested_time_s", job.requested.time);
  column("cores_origin", job.origins.cores);
  column("mem_origin", job.origins.mem);
  column("gpus_origin", job.origins.gpus);
  column("nodes_origin", job.origins.nodes);
  column("time_origin", job.origins.time);
  column("cores", extras.cores);
  column("gpus", extras.gpus);
  column("nodes", extras.nodes);
  column("mem_bytes", extras.grant.mem);
  column("time_s", extras.grant.time);
  column("mem_per_core_bytes", extras.grant.mem_per_core);
  column("disk_bytes", extras.grant.disk);
  column("gpu_type", extras.grant.gpu_type);
  column("exclusive", extras.grant.exclusive);
  column("tasks", extras.grant.layout.tasks);
  column("tasks_per_node", extras.grant.layout.tasks_per_node);
  column("cores_per_task", extras.grant.layout.cores_per_task);
  column("gpus_per_task", extras.grant.layout.gpus_per_task);
  column("min_nodes", extras.grant.layout.min_nodes);
  column("free_nodes", extras.grant.layout.free_nodes);
  column("total_cores", job.footprint.cores);
  column("total_gpus", job.footprint.gpus);
  column("total_mem_bytes", job.footprint.mem);
  column("expected_time_s", job.footprint.time);
  column("hourly_charge", job.footprint.charge);
  column("update_deadline", job.update_deadline);
  column("update_queue", job.update_queue);
  column("bundle", job.bundle);
  column("profile", job.profile);
  column("script", job.script);
  column("environment", job.environment);
  column("gate", job.gate);
  column("priority", job.priority);
  column("line", job.line);
  column("wants_hold", job.wants_hold);
  column("sent_directives", job.sent_directives);
  column("expected_start", job.expected_start);
  column("pack", job.pack);
  column("continues_left", job.continues_left);
  column("warning_s", job.warning_lead);
}

// Each column's name put into `pattern`, with commas between.
std::string job_column_list(std::string_view pattern) {
  Strings items;
  const Job job;
  const JobRowExtras extras;
  job_columns(job, extras,
              [&](const char* name, const auto&) { items.push_back(replace_all(pattern, "{}", name)); });
  return join(items, ",");
}

JobRowExtras extras_of(const Job& job) {
  if (!job.grant) return {.source = name_of(job.source)};
  return {name_of(job.source), job.grant->cores, job.grant->gpus, job.grant->nodes, *job.grant};
}

void bind_job(Query& query, const Job& job) {
  const JobRowExtras extras = extras_of(job);
  job_columns(job, extras, [&](const char*, const auto& value) { query.bind(value); });
}

std::string select_jobs(std::string_view rest, std::string_view recipe = "recipe") {
  static const std::string columns = job_column_list("{}");
  return fmt::format("SELECT id, version, {}, {} FROM job {}", recipe, columns, rest);
}

std::vector<Job> read_jobs(Query rows, Count expected = 0) {
  std::vector<Job> jobs;
  jobs.reserve(expected);
  while (rows.next()) {
    Job& job = jobs.emplace_back();
    JobRowExtras extras;
    rows.read(job.id, job.version, job.encoded_spec);
    job_columns(job, extras, [&](const char*, auto& value) { rows.read(value); });
    job.source = static_cast<JobSource>(
        std::find(source_names.begin(), source_names.end() - 1, extras.source) - source_names.begin());
    if (!extras.cores) continue;
    job.grant = std::move(extras.grant);
    job.grant->cores = *extras.cores;
    job.grant->gpus = extras.gpus.value_or(0);
    job.grant->nodes = extras.nodes.value_or(1);
  }
  return jobs;
}

std::optional<Job> only_job(Query rows) {
  std::vector<Job> jobs = read_jobs(std::move(rows));
  return jobs.empty() ? std::nullopt : std::optional{std::move(jobs.front())};
}

Query select_with(Ledger& ledger, const std::string& sql, const Selector& selector) {
  Query rows = ledger.query(sql);
  bind_selector(rows, selector);
  return rows;
}

}  // namespace

const char* name_of(JobSource source) { return source_names.at(static_cast<std::size_t>(source)); }

void insert_job(Ledger& ledger, Job& job) {
  // OR FAIL spares SQLite a journal for each row; a failure rolls the whole transaction back anyway.
  static const std::string sql =
      fmt::format("INSERT OR FAIL INTO job (version, recipe, {}) VALUES (?, ?, {})", job_column_list("{}"),
                  job_column_list("?"));
  Query insert = ledger.query(sql, job.version, job.encoded_spec);
  bind_job(insert, job);
  insert.next();
  job.id = ledger.last_row_id();
}

void insert_jobs(Ledger& ledger, std::span<JobWithAttempts* const> jobs) {
  static const Strings columns = word_list("version,recipe," + job_column_list("{}"), ",");
  std::vector<JobRowExtras> extras;
  extras.reserve(jobs.size());
  for (const JobWithAttempts* one : jobs) extras.push_back(extras_of(one->job));
  insert_in_bulk(ledger, "job", columns, jobs.size(), [&](std::size_t row, const auto& take) {
    const Job& job = jobs[row]->job;
    take(job.version);
    take(job.encoded_spec);
    job_columns(job, extras[row], [&](const char*, const auto& value) { take(value); });
  });
  for (JobId id = ledger.last_row_id() - std::ssize(jobs); JobWithAttempts * one : jobs) one->job.id = ++id;
  insert_attempts(ledger, jobs);
}

bool save_job(Ledger& ledger, Job& job) {
  static const std::string sql = fmt::format(
      "UPDATE job SET version = version + 1, recipe = coalesce(?, recipe), {} WHERE id = ? AND version = ?",
      job_column_list("{} = ?"));
  bool saved = false;
  const auto write = [&] {
    Query update = ledger.query(sql, job.encoded_spec);
    bind_job(update, job);
    update.bind(job.id, job.version).next();
    saved = ledger.changed_rows() > 0;
    if (job.attempts > 0) drop_usage_blocks_of(ledger, job.id);
  };
  job.attempts > 0 ? keeping_spending(ledger, job.id, write) : write();
  if (saved) ++job.version;
  return saved;
}

// SQLite rewrites the index of each column that is set, changed or not, and on NFS each page is a round trip.
bool save_acceptance(Ledger& ledger, Job& job) {
  if (ledger.run("UPDATE job SET version = version + 1, state = ?, job_id = ? WHERE id = ? AND version = ?",
                 State{job.state}, job.job_id, job.id, job.version) == 0)
    return false;
  if (job.attempts > 0) drop_usage_blocks_of(ledger, job.id);
  ++job.version;
  return true;
}

void delete_job(Ledger& ledger, JobId id) {
  static const Strings statements{
      "DELETE FROM attempt WHERE job = ?",    "DELETE FROM job_change WHERE job = ?",
      "DELETE FROM copied_job WHERE job = ?", "DELETE FROM intercepted_job WHERE job = ?",
      "DELETE FROM pack WHERE job = ?",       "DELETE FROM job WHERE id = ?"};
  drop_usage_blocks_of(ledger, id);
  for (const std::string& sql : statements) ledger.run(sql, id);
}

JobId next_job_id(Ledger& ledger) {
  return ledger.value<JobId>("SELECT seq FROM sqlite_sequence WHERE name = 'job'").value_or(0) + 1;
}

bool is_unfinished(Ledger& ledger, JobId id) {
  return !is_final(ledger.value<State>("SELECT state FROM job WHERE id = ?", id).value_or(State::lost));
}

Count job_version(Ledger& ledger, JobId id) {
  return ledger.value<Count>("SELECT version FROM job WHERE id = ?", id).value_or(-1);
}

std::optional<Job> find_job(Ledger& ledger, JobId id) {
  static const std::string sql = select_jobs("WHERE id = ?");
  return only_job(ledger.query(sql, id));
}

Job existing_job(Ledger& ledger, JobId id) {
  std::optional<Job> job = find_job(ledger, id);
  if (!job)
    throw Error(fmt::format("job {} ended and was pruned while this command ran; run the command again", id));
  return std::move(*job);
}

std::optional<Job> find_job_by_key(Ledger& ledger, const std::string& site, const std::string& key,
                                   Count part) {
  static const std::string sql = select_jobs("WHERE site = ? AND key = ? AND key_part = ?");
  return only_job(ledger.query(sql, site, key, part));
}

std::optional<Count> first_key_part(Ledger& ledger, const std::string& site, const std::string& key) {
  return ledger.value<Count>("SELECT min(key_part) FROM job WHERE site = ? AND key = ?", site, key);
}

std::vector<Job> find_jobs_by_scheduler_id(Ledger& ledger, const std::string& site,
                                           const std::string& job_id) {
  // Most of an import's ids are new, and the index alone says so.
  static const std::string probe = "SELECT 1 FROM job WHERE job_id = ?";
  if (!ledger.value<bool>(probe, job_id)) return {};
  static const std::string sql = select_jobs("WHERE job_id = ? AND +site = ? ORDER BY id");
  return read_jobs(ledger.query(sql, job_id, site));
}

std::vector<Job> jobs_of_submission(Ledger& ledger, SubmissionId submission) {
  return read_jobs(ledger.query(select_jobs("WHERE submission = ? ORDER BY id"), submission));
}

std::vector<Job> tracked_jobs(Ledger& ledger, const std::string& site) {
  const auto most =
      ledger.value<Count>(fmt::format("SELECT count(*) FROM job WHERE {}", is_tracked_at_site), site);
  return read_jobs(
      ledger.query(select_jobs(fmt::format("WHERE {} ORDER BY id", is_tracked_at_site), "NULL"), site),
      most.value_or(0));
}

std::vector<Job> unconfirmed_jobs(Ledger& ledger, const std::string& site) {
  // Without the plus, SQLite puts the state into the other condition, which then no longer matches the index.
  return read_jobs(ledger.query(
      select_jobs(fmt::format("WHERE {} AND +state = 'submitting' ORDER BY id", is_tracked_at_site), "NULL"),
      site));
}

std::vector<Job> unfinished_tasks(Ledger& ledger, const Job& pack, TaskChoice choice) {
  if (choice == TaskChoice::recalled) {
    return read_jobs(ledger.query(
        select_jobs(
            "INDEXED BY job_to_recall WHERE pack = ? AND settled = 0 AND (cancel_requested OR wants_hold)",
            "NULL"),
        pack.id));
  }
  return read_jobs(ledger.query(
      select_jobs(
          fmt::format("INDEXED BY job_unsettled WHERE {} AND pack = ?2{} ORDER BY id", is_sent_at_site,
                      choice == TaskChoice::running ? " AND +state = 'running'" : ""),
          "NULL"),
      pack.site, pack.id));
}

std::vector<Job> jobs_at_gate(Ledger& ledger, const std::string& gate, State state) {
  static const std::string sql =
      select_jobs("INDEXED BY job_at_gate WHERE gate = ? AND state = ? ORDER BY id");
  return read_jobs(ledger.query(sql, gate, state));
}

std::vector<Job> jobs_after(Ledger& ledger, JobId after, Count most) {
  return read_jobs(ledger.query(select_jobs("WHERE id > ? ORDER BY id LIMIT ?", "NULL"), after, most), most);
}

std::vector<Job> selected_jobs(Ledger& ledger, const Selector& selector) {
  return read_jobs(
      select_with(ledger, select_jobs("WHERE " + selector_sql(selector) + " ORDER BY id"), selector));
}

std::vector<Job> live_jobs(Ledger& ledger, const Selector& selector) {
  const char* const index = selector.ids.empty() ? "INDEXED BY job_unsettled" : "";
  const std::string rest =
      fmt::format("{} WHERE settled = 0 AND ended IS NULL AND {} ORDER BY id", index, selector_sql(selector));
  return read_jobs(select_with(ledger, select_jobs(rest), selector));
}

std::vector<JobId> selected_ids(Ledger& ledger, const Selector& selector) {
  const auto select = [&](const Selector& wanted) {
    std::vector<JobId> ids;
    Query rows =
        select_with(ledger, "SELECT id FROM job WHERE " + selector_sql(wanted) + " ORDER BY id", wanted);
    while (rows.next()) ids.push_back(rows.get<JobId>());
    return ids;
  };
  if (selector.ids.empty()) return select(selector);
  std::vector<JobId> known = select({.ids = selector.ids});
  for (const JobId id : selector.ids) {
    if (std::ranges::binary_search(known, id)) continue;
    throw InputError(
        fmt::format("there is no job {0} in the ledger {1}; for the scheduler's own id, write job_id={0}", id,
                    ledger.path().string()));
  }
  return selector.terms.empty() ? std::move(known) : select(selector);
}

bool has_selected_job(Ledger& ledger, const Selector& selector) {
  return select_with(ledger, "SELECT 1 FROM job WHERE " + selector_sql(selector), selector).next();
}

std::map<State, Count> count_by_state(Ledger& ledger, const Selector& selector) {
  std::map<State, Count> counts;
  Query rows = select_with(
      ledger, "SELECT state, count(*) FROM job WHERE " + selector_sql(selector) + " GROUP BY state",
      selector);
  while (rows.next()) rows.read(counts[rows.get<State>()]);
  return counts;
}

void visit_jobs(Ledger& ledger, const Selector& selector, TimeRange range,
                const std::function<void(const Job&, const std::vector<Attempt>&)>& visit) {
  const std::string sql = select_jobs("WHERE " + selector_sql(selector) +
                                          " AND id > ? AND submitted < ? AND (ended IS NULL OR ended >= ?)"
                                          " ORDER BY id LIMIT ?",
                                      "NULL");
  for (JobId after = 0;;) {
    std::vector<Job> page;
    std::vector<std::vector<Attempt>> attempts;
    ledger.transact([&] {
      Query rows = select_with(ledger, sql, selector);
      rows.bind(after, range.until, range.since, jobs_per_page);
      page = read_jobs(std::move(rows));
      for (const Job& job : page) attempts.push_back(attempts_of(ledger, job.id));
    });
    for (std::size_t at = 0; at < page.size(); ++at) visit(page[at], attempts[at]);
    if (std::ssize(page) < jobs_per_page) return;
    after = page.back().id;
  }
}

std::vector<std::pair<std::string, std::string>> throttled_specs(Ledger& ledger, const std::string& site) {
  std::vector<std::pair<std::string, std::string>> specs;
  Query rows = ledger.query(
      fmt::format(
          R"(SELECT bundle, recipe FROM job WHERE {} AND ended IS NULL AND instr(recipe, '"throttle"'))",
          is_tracked_at_site),
      site);
  while (rows.next()) {
    auto& [bundle, spec] = specs.emplace_back();
    rows.read(bundle, spec);
  }
  return specs;
}

bool has_unfinished_jobs(Ledger& ledger, const std::string& site, Instant ended_since) {
  return ledger
      .value<bool>(
          "SELECT 1 FROM job WHERE site = ? AND settled = 0 AND source != 'others' AND (ended IS NULL OR "
          "ended > ?) LIMIT 1",
          site, ended_since)
      .has_value();
}

}  // namespace rq
