#include "rq/scheduler/pbs/accounting.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/scheduler/pbs/jobs.hpp"

namespace rq::pbs {
namespace {

/// "12/25/2026 04:05:58;Q;4.pbs1;user=alice ...".
struct LogEntry {
  /// In the server's zone, which the log does not name.
  Instant written;
  char kind = 0;
  std::string_view id;
  std::string_view fields;
};

std::optional<LogEntry> log_entry(std::string_view line) {
  if (line.size() < 23 || line[2] != '/' || line[5] != '/' || line[19] != ';' || line[21] != ';') return {};
  const auto written = to_instant(
      fmt::format("{}-{}-{}T{}", line.substr(6, 4), line.substr(0, 2), line.substr(3, 2), line.substr(11, 8)),
      Zone::local);
  if (!written) return std::nullopt;
  const auto [id, fields] = split_once(line.substr(22), ';');
  return LogEntry{*written, line[20], id, fields};
}

/// The entry as qstat would show the finished job.
Record record_of(const LogEntry& entry) {
  static const std::map<std::string_view, std::string> qstat_names{
      {"user", "Job_Owner"}, {"jobname", "Job_Name"}, {"account", "Account_Name"}};
  Record record{.name = std::string(entry.id), .attributes = {{"job_state", "F"}}};
  for (std::string_view rest = trim(entry.fields); contains(rest, "=");) {
    const auto [key, tail] = split_once(rest, '=');
    const bool quoted = tail.starts_with('"') || tail.starts_with('\'');
    const auto [value, after] = quoted ? split_once(tail.substr(1), tail.front()) : split_once(tail, ' ');
    const std::string_view name = key.substr(key.rfind(' ') + 1);
    const auto renamed = qstat_names.find(name);
    record.add(renamed == qstat_names.end() ? std::string(name) : renamed->second, value);
    rest = trim(after);
  }
  return record;
}

std::optional<Observation> logged_job(const Record& record) {
  const bool torque = record.has("owner") || record.has("total_execution_slots") ||
                      (record.has("Resource_List.nodes") && !record.has("Resource_List.ncpus"));
  return observation_of(record, {.product = torque ? Product::torque : Product::pbs});
}

// The run time comes last. A job whose node never reported has no usage at all.
bool has_part_of_usage(std::string_view fields) {
  return contains(fields, "resources_used.") && !contains(fields, "resources_used.walltime=");
}

class LogReader {
 public:
  explicit LogReader(const HistorySink& sink) : sink_(sink) {}

  void read(const LogEntry& entry, std::size_t line) {
    const std::string id(entry.id);
    if (entry.kind == 'Q') {
      open_[id].queued = entry.fields;
    } else if (entry.kind == 'S') {
      open_[id].running = true;
    } else if (entry.kind == 'R') {
      read_rerun(entry, open_[id], line);
    } else if (entry.kind == 'E') {
      read_final(entry, open_[id], line);
      open_.erase(id);
    } else if ((entry.kind == 'D' || entry.kind == 'A') && open_.contains(id)) {
      open_[id].deleted = entry.kind == 'D';
      if (!open_[id].running && read_removal(entry, open_[id])) open_.erase(id);
    }
  }

  void finish() const {
    for (const auto& [id, job] : open_) {
      if (job.runs.empty()) continue;
      sink_.bad_row(job.line, fmt::format("job {} was rerun and does not end in this log; to count this run, "
                                          "import the logs joined into one file",
                                          printable(id)));
    }
  }

 private:
  struct OpenJob {
    std::string queued;
    std::vector<Run> runs;
    std::size_t line = 0;
    bool running = false;
    bool deleted = false;
  };

  static void read_rerun(const LogEntry& entry, OpenJob& job, std::size_t line) {
    job.running = false;
    const auto seen = logged_job(record_of(entry));
    if (!seen || seen->runs.empty()) return;
    Run& run = job.runs.emplace_back(seen->runs.back());
    run.state = State::pending;
    run.interrupted = true;
    job.line = line;
  }

  void read_final(const LogEntry& entry, const OpenJob& job, std::size_t line) const {
    Record record = record_of(entry);
    if (job.deleted) record.add("substate", "91");
    auto seen = record.has("end") && record.has("Exit_status") ? logged_job(record) : std::nullopt;
    // A line that was cut within the usage would give too little of it.
    if (!seen || (seen->state == State::completed && has_part_of_usage(entry.fields))) {
      sink_.bad_row(line, fmt::format("the end record of job {} is incomplete", printable(entry.id)));
      return;
    }
    seen->runs.insert(seen->runs.begin(), job.runs.begin(), job.runs.end());
    seen->all_runs = record.count("run_count").value_or(1) <= std::ssize(seen->runs);
    sink_.job(std::move(*seen));
  }

  /// A job that is deleted while it waits gets no end record.
  bool read_removal(const LogEntry& entry, const OpenJob& job) const {
    auto seen = logged_job(record_of({.id = entry.id, .fields = job.queued}));
    if (!seen || !seen->submitted) return job.runs.empty();
    seen->runs = job.runs;
    seen->ended = std::max(entry.written, *seen->submitted);
    sink_.job(std::move(*seen));
    return true;
  }

  const HistorySink& sink_;
  std::map<std::string, OpenJob> open_;
};

}  // namespace

bool is_accounting_log(std::string_view start) { return log_entry(trim(start)).has_value(); }

void read_accounting_log(TextReader& log, const HistorySink& sink) {
  LogReader reader(sink);
  while (const auto line = log.next_line()) {
    if (trim(*line).empty()) continue;
    const auto entry = log_entry(*line);
    if (!entry) {
      sink.bad_row(log.line_number(), "not an accounting record: " + in_quotes(*line));
      continue;
    }
    // Other entries are about licences, reservations and whole arrays.
    const auto id = JobId::parse(entry->id);
    if (id && !id->is_whole_array()) reader.read(*entry, log.line_number());
  }
  reader.finish();
}

}  // namespace rq::pbs
