#include "rq/scheduler/lsf/jobs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/scheduler/common/job_files.hpp"
#include "rq/scheduler/common/json_listing.hpp"
#include "rq/scheduler/common/observations.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/lsf/bsub.hpp"

namespace rq::lsf {
namespace {

/// "Jan  7 09:59 L" or "Apr 12 18:10:55 2026".
std::optional<Instant> stamp_of(std::string_view text, Instant now) {
  const auto words = split_words(text);
  if (words.size() < 3) return std::nullopt;
  const auto stated_year = words.size() > 3 ? reported_count(words[3]) : std::nullopt;
  if (stated_year) return utc_date(words[0], words[1], words[2], *stated_year);
  const Count next_year = reported_count(format_utc(now, "%Y")).value_or(0) + 1;
  for (Count year = next_year; year > next_year - 6; --year) {
    const auto instant = utc_date(words[0], words[1], words[2], year);
    if (instant && *instant <= now + one_day) return instant;
  }
  return std::nullopt;
}

/// "01:02:03", or a number of `unit`s as in "12.5 second(s)" and "3.0/hostA".
std::optional<Milliseconds> span_of(std::string_view text, Seconds unit = 1s) {
  text = text.substr(0, text.find_first_of(" /"));
  if (contains(text, ":")) return reported_clock(text);
  const auto number = to_real(text);
  if (!number || *number < 0 || *number > 1e12) return std::nullopt;
  return Milliseconds{round_up(*number * 1000) * unit.count()};
}

std::optional<Seconds> whole_seconds(std::optional<Milliseconds> span) {
  if (!span || *span > max_duration) return std::nullopt;
  return std::chrono::floor<Seconds>(*span);
}

/// "5.2 Gbytes" or "7M". Zero means that the job was never measured.
std::optional<Bytes> memory_of(std::string_view text) {
  const auto amount = to_bytes(text.substr(0, text.find("ytes")));
  return amount > Bytes{} ? amount : std::nullopt;
}

std::optional<Count> slots_of(const Row& job) {
  for (const std::string_view field : {"NALLOC_SLOT", "NREQ_SLOT", "SLOTS"}) {
    if (const auto slots = reported_count(job.text(field)); slots > 0) return slots;
  }
  return std::nullopt;
}

std::string id_of(const Row& job) {
  const Count index = reported_count(job.text("JOBINDEX")).value_or(0);
  return index > 0 ? fmt::format("{}[{}]", job.text("JOBID"), index) : std::string(job.text("JOBID"));
}

/// The cause is in the reason, which bjobs may print without its TERM_ name, and not in the exit code.
State state_of_exit(std::string_view reason, bool ran) {
  if (contains_any(
          reason, {"TERM_RUNLIMIT", "TERM_CPULIMIT", "TERM_DEADLINE", "run time limit", "CPU usage limit"})) {
    return State::timeout;
  }
  if (contains_any(reason, {"TERM_MEMLIMIT", "TERM_SWAP", "memory usage limit"})) return State::out_of_memory;
  if (contains_any(reason, {"REQUEUE", "requeued"})) return State::failed;
  const bool killed =
      contains_any(reason, {"_OWNER", "_ADMIN", "TERM_BUCKET_KILL", "by owner", "by root", "administrator"});
  return killed || !ran ? State::cancelled : State::failed;
}

Size held_size(const Row& job, const Dialect& dialect) {
  Size size{.time = whole_seconds(span_of(job.text("RUNTIMELIMIT"), 1min))};
  // A waiting job may yet get the upper end of a range.
  const auto requested =
      std::max(reported_count(job.text("NREQ_SLOT")),
               job.text("START_TIME").empty() ? reported_count(job.text("MAX_REQ_PROC")) : std::nullopt);
  const auto slots = requested > 0 ? requested : slots_of(job);
  Requirement requirement;
  if (!slots || !requirement.add(job.text("COMBINED_RESREQ"))) return size;
  const auto [kind, per_host] = split_once(requirement.section("span"), '=');
  const Count tile = kind == "ptile" ? reported_count(per_host).value_or(0) : 0;
  size.cores = tile > 0 ? std::min(tile, *slots) : *slots;
  size.nodes = ceil_div(*slots, *size.cores);
  for (const std::string& amount : requirement.amounts("mem")) {
    if (const auto mem = Reservation::parse(amount, dialect))
      size.mem = std::max(size.mem.value_or(Bytes{}), mem->per_host(*size.cores, *size.nodes));
  }
  for (const std::string& amount :
       requirement.amounts(dialect.gpu_resource.empty() ? "ngpus_physical" : dialect.gpu_resource)) {
    const auto [gpus, per] = split_once(amount, '/');
    if (const auto count = reported_count(split_once(gpus, '.').first))
      size.gpus =
          std::max(size.gpus.value_or(0), std::min(*count * (per == "task" ? *size.cores : 1), max_count));
  }
  return size;
}

Run run_of(const Row& job, Instant started, const Observation& seen, Instant now) {
  Run run{.started = started, .state = seen.state, .cores = slots_of(job)};
  run.nodes = reported_count(job.text("NEXEC_HOST"));
  if (run.nodes == 0) run.nodes.reset();
  run.node = host_names(job.text("EXEC_HOST"));
  run.peak_mem = memory_of(job.text("MAX_MEM"));
  const auto cpu = span_of(job.text("CPU_USED"));
  if (cpu && (run.peak_mem || *cpu > 0s)) run.cpu = cpu;
  const auto elapsed = whole_seconds(span_of(job.text("RUN_TIME")));
  run.elapsed = elapsed.value_or(0s);
  // The finish time of a job that still runs is an estimate.
  if (!is_final(seen.state)) return run;

  // Stamps may be whole minutes, so the run time is the better measure.
  run.ended = std::max(started + run.elapsed, stamp_of(job.text("FINISH_TIME"), now).value_or(started));
  if (!elapsed) run.elapsed = *run.ended - started;
  const auto code = seen.state == State::completed ? 0 : reported_count(job.text("EXIT_CODE"));
  if (code && *code < 256) run.exit_code = static_cast<int>(*code);
  run.interrupted =
      contains_any(seen.reason, {"TERM_PREEMPT", "preemption", "REQUEUE", "requeued", "TERM_ZOMBIE"});
  return run;
}

}  // namespace

std::string_view Row::text(std::string_view field) const {
  const auto found = fields.find(field);
  return found == fields.end() || found->second == "-" ? std::string_view{} : trim(found->second);
}

std::optional<std::vector<Row>> read_rows(std::string_view output) {
  std::vector<Row> rows;
  bool named = false;
  const auto start_row = [&](const Strings& keys) {
    if (keys.size() == 1 && keys[0] == "RECORDS") rows.emplace_back();
  };
  const auto add_field = [&](const Strings& keys, std::string value) {
    named = named || keys[0] == "COMMAND";
    if (keys.size() == 2 && keys[0] == "RECORDS") rows.back().fields[keys[1]] = std::move(value);
  };
  const bool whole = visit_json_listing(json_part(output), {start_row, add_field});
  return whole && named ? std::optional{std::move(rows)} : std::nullopt;
}

std::optional<Observation> observation_of(const Row& job, const Dialect& dialect, Instant now) {
  const std::string_view stat = job.text("STAT");
  if (stat.empty() || !is_job_number(job.text("JOBID"))) return std::nullopt;
  Observation seen{.base_id = std::string(job.text("JOBID")), .job_id = id_of(job)};
  if (const auto index = reported_count(job.text("JOBINDEX")); index > 0) seen.index = index;
  const std::string_view description = split_once(job.text("JOB_DESCRIPTION"), ' ').first;
  if (description.starts_with(token_label)) seen.token = description.substr(token_label.size());
  seen.name = seen.index ? split_once(job.text("JOB_NAME"), '[').first : job.text("JOB_NAME");
  seen.user = job.text("USER");
  if (job.text("PROJ_NAME") != "default") seen.account = job.text("PROJ_NAME");
  seen.partition = job.text("QUEUE");
  seen.submitted = stamp_of(job.text("SUBMIT_TIME"), now);
  seen.held = held_size(job, dialect);

  const auto started = stamp_of(job.text("START_TIME"), now);
  if (stat == "DONE" || stat == "EXIT") {
    seen.reason = job.text("EXIT_REASON");
    seen.state = stat == "DONE" ? State::completed : state_of_exit(seen.reason, started.has_value());
    seen.settled = true;
    if (!started) seen.ended = stamp_of(job.text("FINISH_TIME"), now);
  } else if (stat == "PEND" || stat == "PSUSP" || stat == "WAIT" || stat == "PROV") {
    seen.state = stat == "PSUSP" ? State::held : State::pending;
    seen.reason = job.text("PEND_REASON");
    // A stamp without its year is taken to be the latest before the instant given.
    seen.expected_start = stamp_of(job.text("ESTIMATED_START_TIME"), now + 180 * one_day);
    return seen;
  } else {
    // A suspended job keeps its slots, and one on a host that is out of reach may still be running.
    seen.state = State::running;
    if (stat != "RUN") seen.reason = stat;
  }
  if (started) seen.runs.push_back(run_of(job, *started, seen, now));
  return seen;
}

std::optional<LiveLoad> load_of(const Row& job) {
  LiveLoad load{id_of(job), span_of(job.text("CPU_USED")), memory_of(job.text("MEM"))};
  return job.text("STAT") == "RUN" && (load.cpu > 0ms || load.mem) ? std::optional{std::move(load)}
                                                                   : std::nullopt;
}

QueueSample sample_of(const std::vector<Row>& jobs, std::string_view user) {
  using Activity = QueueSample::Activity;
  QueueSample sample;
  for (const Row& job : jobs) {
    const std::string_view stat = job.text("STAT");
    if (stat.empty() || stat == "DONE" || stat == "EXIT") continue;
    const std::string reason = lower_case(job.text("PEND_REASON"));
    const bool own_limit = contains_any(reason, {"user", "array", "job group", "project", "dependency"});
    const bool wants_room =
        stat == "PEND" && !own_limit &&
        contains_any(reason, {"job slot limit reached", "not enough", "reserving resource", "exclusive"});
    const Activity waiting = wants_room ? Activity::waiting_for_resources : Activity::waiting_otherwise;
    add_to_sample(
        sample,
        {.mine = job.text("USER") == user,
         .activity = stat == "PEND" || stat == "PSUSP" || stat == "WAIT" ? waiting : Activity::running,
         .partition = std::string(job.text("QUEUE")),
         .cores_each = slots_of(job).value_or(1)});
  }
  return sample;
}

}  // namespace rq::lsf
