#include "rq/scheduler/gridengine/record.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include <fmt/format.h>

#include "rq/base/error.hpp"
#include "rq/scheduler/common/replies.hpp"
#include "rq/scheduler/gridengine/json_record.hpp"

namespace rq::gridengine {
namespace {

/// Columns of the accounting file, from 0.
enum Column : std::size_t {
  queue_column = 0,
  host_column = 1,
  owner_column = 3,
  name_column = 4,
  number_column = 5,
  account_column = 6,
  submitted_column = 8,
  started_column = 9,
  ended_column = 10,
  failed_column = 11,
  exit_column = 12,
  wall_column = 13,
  user_cpu_column = 14,
  system_cpu_column = 15,
  resident_column = 16,
  project_column = 31,
  slots_column = 34,
  task_column = 35,
  cpu_column = 36,
  request_column = 39,
  parallel_task_column = 41,
  virtual_column = 42,
  column_count = 43,
};

using Fields = std::vector<std::string_view>;

double amount_in(const Fields& fields, Column column) {
  const auto amount = to_real(fields[column]);
  if (amount && *amount >= 0 && *amount < 1e15) return *amount;
  throw InputError(fmt::format("field {} should be a number, not {}", column + 1, in_quotes(fields[column])));
}

Record record_from(const Fields& fields) {
  const auto whole = [&](Column column) { return std::llround(amount_in(fields, column)); };
  const auto time = [&](Column column) {
    return Milliseconds{std::llround(amount_in(fields, column) * 1000)};
  };
  const Count task = whole(task_column);
  return {.number = std::to_string(whole(number_column)),
          .index = task > 0 ? std::optional{task} : std::nullopt,
          .is_parallel_task = fields[parallel_task_column] != "NONE",
          .queue = std::string(fields[queue_column]),
          .host = std::string(fields[host_column]),
          .owner = std::string(fields[owner_column]),
          .name = std::string(fields[name_column]),
          .account = std::string(fields[account_column]),
          .project = std::string(fields[project_column] == "NONE" ? "" : fields[project_column]),
          .request = std::string(fields[request_column]),
          .submitted = to_stamp(whole(submitted_column)),
          .started = to_stamp(whole(started_column)),
          .ended = to_stamp(whole(ended_column)),
          .failed = whole(failed_column),
          .exit_status = whole(exit_column),
          .slots = std::clamp<Count>(whole(slots_column), 1, max_count),
          .wall = std::min(Seconds{whole(wall_column)}, max_duration),
          .cpu = time(cpu_column),
          .max_virtual = Bytes{whole(virtual_column)},
          .waited_cpu = time(user_cpu_column) + time(system_cpu_column),
          .max_resident = KiB * whole(resident_column)};
}

/// "Fri Dec 25 04:41:48 2026", "12/25/2026 04:41:48.123" or "2026-12-25 04:41:48.123456", as epoch seconds;
/// "-/-" is 0.
std::string qacct_stamp(std::string_view text) {
  const auto words = split_words(text, " /.");
  std::optional<Instant> instant = to_instant(split_once(text, '.').first, Zone::utc);
  if (words.size() == 5 && words[1].size() == 3) {
    instant = utc_date(words[1], words[2], words[3], to_integer(words[4]).value_or(0));
  } else if (words.size() >= 4) {
    instant = to_instant(fmt::format("{}-{}-{}T{}", words[2], words[0], words[1], words[3]), Zone::utc);
  }
  if (instant) return std::to_string(to_epoch(*instant));
  return std::string(text == "-/-" ? "0" : text);
}

/// A value as the accounting file has it.
std::string without_qacct_units(Column column, std::string_view value) {
  switch (column) {
    case submitted_column:
    case started_column:
    case ended_column: return qacct_stamp(value);
    // qacct prints KiB as if they were bytes, so taking its units off leaves the file's figure.
    case resident_column:
    case virtual_column: return std::to_string(to_bytes(value, Bytes{1}).value_or(Bytes{}).count());
    case task_column: return std::string(value == "undefined" ? "0" : value);
    case failed_column:
    case exit_column:
    case wall_column:
    case user_cpu_column:
    case system_cpu_column:
    case cpu_column: return std::string(value.substr(0, value.find_first_of("s :")));
    default: return std::string(value);
  }
}

/// The end of the first job that is recorded after `offset`.
std::optional<Instant> first_end_after(std::ifstream& stream, std::streamoff offset) {
  stream.clear();
  stream.seekg(offset);
  std::string line;
  std::getline(stream, line);
  while (std::getline(stream, line)) {
    try {
      if (const auto record = parse_record(line); record && record->ended) return record->ended;
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Record> parse_record(std::string_view line) {
  if (trim(line).empty() || line.starts_with('#')) return std::nullopt;
  if (line.starts_with('{')) return parse_json_record(line);
  const Fields fields = split(line, ':');
  if (fields.size() < column_count) {
    throw InputError(fmt::format("an accounting record has {} fields or more, not {}",
                                 std::size_t{column_count}, fields.size()));
  }
  return record_from(fields);
}

bool is_accounting_file(std::string_view start) {
  for (const std::string_view line : split_lines(start)) {
    if (trim(line).empty() || line.starts_with('#')) continue;
    if (line.starts_with('{')) return starts_json_record(line);
    const Fields fields = split(line, ':');
    return fields.size() >= column_count && all_digits(fields[number_column]) &&
           all_digits(fields[ended_column]);
  }
  return start.starts_with("# Version: ") && contains(start, "DO NOT MODIFY THIS FILE MANUALLY");
}

void parse_qacct(std::string_view text, const RecordSink& sink) {
  static const std::map<std::string_view, Column> columns{{"qname", queue_column},
                                                          {"hostname", host_column},
                                                          {"owner", owner_column},
                                                          {"jobname", name_column},
                                                          {"jobnumber", number_column},
                                                          {"account", account_column},
                                                          {"qsub_time", submitted_column},
                                                          {"start_time", started_column},
                                                          {"end_time", ended_column},
                                                          {"failed", failed_column},
                                                          {"exit_status", exit_column},
                                                          {"ru_wallclock", wall_column},
                                                          {"ru_utime", user_cpu_column},
                                                          {"ru_stime", system_cpu_column},
                                                          {"ru_maxrss", resident_column},
                                                          {"project", project_column},
                                                          {"slots", slots_column},
                                                          {"taskid", task_column},
                                                          {"cpu", cpu_column},
                                                          {"category", request_column},
                                                          {"maxvmem", virtual_column},
                                                          {"pe_taskid", parallel_task_column}};
  Strings values;
  const auto finish = [&] {
    try {
      // The table of totals at the end also has a line of = signs, and is no record.
      if (!values.empty() && !values[queue_column].empty()) sink(record_from({values.begin(), values.end()}));
    } catch (const InputError& error) {
      throw UnreachableError(std::string("cannot read a record from qacct: ") + error.what());
    }
  };
  for (const std::string_view line : split_lines(text)) {
    const auto [key, value] = split_once(line, ' ');
    if (line.starts_with("=====")) {
      finish();
      values.assign(column_count, "");
      values[parallel_task_column] = "NONE";
    } else if (const auto column = columns.find(key); column != columns.end() && !values.empty()) {
      values[column->second] = without_qacct_units(column->second, trim(value));
    }
  }
  finish();
}

bool read_lines_since(const Path& file, Instant since, const std::function<void(std::string_view)>& sink) {
  std::ifstream stream(file, std::ios::ate);
  if (!stream) return false;
  // Steps back from the end, twice as far each time. A host that was cut off reports its jobs late, so one
  // old record proves nothing: it takes two in a row.
  const std::streamoff size = stream.tellg();
  std::streamoff offset = 0;
  int old_in_a_row = 0;
  for (std::streamoff back = 1 << 16; back < size && old_in_a_row < 2; back *= 2) {
    old_in_a_row = first_end_after(stream, size - back).value_or(since) < since ? old_in_a_row + 1 : 0;
    if (old_in_a_row == 2) offset = size - back;
  }
  stream.clear();
  stream.seekg(offset);
  std::string line;
  if (offset > 0) std::getline(stream, line);
  // A last line without its end is still being written.
  while (std::getline(stream, line) && !stream.eof()) sink(line);
  if (stream.bad()) throw UnreachableError("cannot read " + file.string());
  return true;
}

}  // namespace rq::gridengine
