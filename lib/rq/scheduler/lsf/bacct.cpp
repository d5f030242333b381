#include "rq/scheduler/lsf/bacct.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "rq/scheduler/lsf/jobs.hpp"

namespace rq::lsf {
namespace {

/// What stands in "Label <...>".
std::string_view labelled(std::string_view text, std::string_view label) {
  const std::size_t at = text.find(fmt::format("{} <", label));
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + label.size() + 2);
  return text.substr(0, std::min({text.find(">,"), text.find(">;"), text.rfind('>')}));
}

/// The number before `unit` in "Allocated 4 Slot(s)".
std::string_view count_before(std::string_view text, std::string_view unit) {
  const std::size_t at = text.find(unit);
  if (at == std::string_view::npos) return {};
  const std::string_view before = text.substr(0, at);
  return before.substr(before.find_last_not_of("0123456789") + 1);
}

/// bacct folds its lines mid-word, and indents what follows.
Strings unfolded_lines(std::string_view text) {
  constexpr std::string_view indent = "                     ";
  Strings lines;
  for (const std::string_view line : split_lines(text)) {
    if (line.starts_with(indent) && !lines.empty()) {
      lines.back() += line.substr(indent.size());
    } else {
      lines.emplace_back(line);
    }
  }
  return lines;
}

Row row_of_heading(std::string_view line) {
  const auto [number, index] = split_once(labelled(line, "Job"), '[');
  // The command is the user's text, and only the description comes after it.
  const std::string_view head = line.substr(0, line.find(", Command <"));
  Row row;
  row.fields["JOBID"] = number;
  row.fields["JOBINDEX"] = split_once(index, ']').first;
  row.fields["JOB_NAME"] = labelled(head, ", Job Name");
  row.fields["USER"] = labelled(head, ", User");
  row.fields["PROJ_NAME"] = labelled(head, ", Project");
  row.fields["STAT"] = labelled(head, ", Status");
  row.fields["QUEUE"] = labelled(head, ", Queue");
  row.fields["JOB_DESCRIPTION"] = labelled(line, ", Job Description");
  return row;
}

/// "Mon Oct  8 17:08:44: Dispatched to <a>;" and the like.
void read_event(std::string_view line, Row& row) {
  const std::size_t colon = line.find(": ");
  if (colon == std::string_view::npos || colon < 4) return;
  const std::string_view stamp = line.substr(4, colon - 4);
  const std::string_view event = line.substr(colon + 2);
  if (event.starts_with("Submitted")) {
    row.fields["SUBMIT_TIME"] = stamp;
  } else if (event.starts_with("Completed")) {
    row.fields["FINISH_TIME"] = stamp;
    row.fields["EXIT_REASON"] = trim(split_once(event, ';').second);
  } else if (contains(event, "ispatched")) {
    const std::string_view hosts = count_before(event, " Hosts/Processors");
    const std::string_view slots = contains(event, " Slot(s)") ? count_before(event, " Slot(s)") : hosts;
    row.fields["START_TIME"] = stamp;
    row.fields["NALLOC_SLOT"] = slots.empty() ? "1" : slots;
    row.fields["NREQ_SLOT"] = count_before(event, " Task(s)");
    row.fields["COMBINED_RESREQ"] = labelled(event, "Effective RES_REQ");
  }
}

/// A requeued job has an entry for each run.
void add_entry(Observation seen, std::map<std::string, std::size_t>& places, std::vector<Observation>& jobs) {
  const auto [place, is_new] = places.try_emplace(seen.job_id, jobs.size());
  if (is_new || jobs[place->second].submitted != seen.submitted) {
    place->second = jobs.size();
    jobs.push_back(std::move(seen));
    return;
  }
  Observation& earlier = jobs[place->second];
  for (Run& run : earlier.runs) run.state = State::pending;
  seen.runs.insert(seen.runs.begin(), earlier.runs.begin(), earlier.runs.end());
  earlier = std::move(seen);
}

}  // namespace

std::vector<Observation> read_bacct(std::string_view output, const Dialect& dialect, Instant now) {
  std::vector<Observation> jobs;
  std::map<std::string, std::size_t> places;
  Row row;
  std::vector<std::string_view> columns;
  for (const std::string& line : unfolded_lines(output)) {
    if (line.starts_with("Job <")) {
      row = row_of_heading(line);
    } else if (trim(line).starts_with("CPU_T ")) {
      columns = split_words(line);
    } else if (columns.empty()) {
      read_event(line, row);
    } else {
      const auto values = split_words(line);
      for (std::size_t at = 0; at < std::min(columns.size(), values.size()); ++at) {
        if (columns[at] == "CPU_T") row.fields["CPU_USED"] = values[at];
        if (columns[at] == "MEM") row.fields["MAX_MEM"] = values[at];
      }
      if (auto seen = observation_of(row, dialect, now)) add_entry(std::move(*seen), places, jobs);
      columns.clear();
      row = {};
    }
  }
  return jobs;
}

std::vector<Observation> join_histories(std::vector<Observation> jobs, std::vector<Observation> listed) {
  std::map<std::string, std::size_t> latest;
  for (std::size_t at = 0; at < jobs.size(); ++at) latest[jobs[at].job_id] = at;
  for (Observation& job : listed) {
    const auto found = latest.find(job.job_id);
    Observation* const logged = found == latest.end() ? nullptr : &jobs[found->second];
    const bool same = logged != nullptr && logged->submitted && job.submitted &&
                      std::chrono::abs(*logged->submitted - *job.submitted) < 1min;
    if (!same) {
      jobs.push_back(std::move(job));
      continue;
    }
    const bool ended = is_final(job.state) && !job.runs.empty();
    job.runs.insert(job.runs.begin(), logged->runs.begin(),
                    logged->runs.end() - (ended && !logged->runs.empty() ? 1 : 0));
    if (ended && !logged->runs.empty()) {
      job.runs.back().started = logged->runs.back().started;
      job.runs.back().ended = logged->runs.back().ended;
    }
    job.submitted = logged->submitted;
    *logged = std::move(job);
  }
  return jobs;
}

}  // namespace rq::lsf
