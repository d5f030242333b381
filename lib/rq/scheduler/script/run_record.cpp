// A record is a file named run-ID-TIME-PID, which grows as the run goes on:
//   alive TIME
//   started TIME
//   cores N
//   signal NAME            for each one that was forwarded
//   0m0.004s 0m0.001s      from `times`: the wrapper, then its children
//   ended TIME STATUS
#include <algorithm>

#include "rq/scheduler/script/wrapper.hpp"

namespace rq {
namespace {

std::optional<Instant> recorded_instant(std::string_view text) {
  const auto seconds = to_integer(text, 0, to_epoch(distant_future));
  return seconds ? std::optional{from_epoch(*seconds)} : std::nullopt;
}

// "1m2.345s", with the decimal mark of the job's locale.
std::optional<Milliseconds> recorded_cpu(std::string_view text) {
  const auto parts = split_words(text, "m.,s");
  if (parts.size() != 3 || parts[2].size() != 3) return std::nullopt;
  const auto minutes = to_integer(parts[0], 0, max_duration.count());
  const auto seconds = to_integer(parts[1], 0, 60);
  const auto thousandths = to_integer(parts[2], 0, 999);
  if (!minutes || !seconds || !thousandths) return std::nullopt;
  return std::chrono::minutes{*minutes} + Seconds{*seconds} + Milliseconds{*thousandths};
}

std::optional<RecordedRun> parse_run_record(std::string_view text) {
  RecordedRun record;
  Run& run = record.run;
  std::optional<Instant> started;
  std::optional<Instant> alive;
  bool warned = false;
  // A line without its end is still being written.
  for (const std::string_view line : split_lines(text.substr(0, text.rfind('\n') + 1))) {
    const auto [key, value] = split_once(line, ' ');
    if (key == "alive") {
      alive = recorded_instant(value);
    } else if (key == "started") {
      started = recorded_instant(value);
    } else if (key == "cores") {
      run.cores = to_integer(value, 0, max_count);
      if (run.cores == 0) run.cores.reset();
    } else if (key == "signal") {
      (value.starts_with("USR") ? warned : record.signalled) = true;
    } else if (key == "ended") {
      const auto [when, status] = split_once(value, ' ');
      run.ended = recorded_instant(when);
      run.exit_code = to_integer(status, 0, 255);
      if (!run.ended || !run.exit_code) return std::nullopt;
    } else if (const auto user = recorded_cpu(key), system = recorded_cpu(value); user && system) {
      run.cpu = *user + *system;
    }
  }
  if (!started || !alive) return std::nullopt;
  run.started = *started;
  if (run.ended) {
    run.ended = std::max(*run.ended, run.started);
    run.state = run.exit_code == 0 ? State::completed : State::failed;
  } else {
    run.cpu.reset();
  }
  run.elapsed = std::max(run.ended.value_or(*alive) - run.started, 0s);
  // Schedulers announce a limit with USR1 or USR2, but a job that goes on to succeed was not ended by it.
  if (warned && run.state != State::completed) record.signalled = true;
  return record;
}

}  // namespace

std::map<std::int64_t, std::vector<RecordedRun>> read_run_records(const Path& folder) {
  std::map<std::int64_t, std::vector<RecordedRun>> records;
  for (const std::string& name : os::list_folder(folder)) {
    const auto parts = split(name, '-');
    const auto id = parts.size() == 4 && parts[0] == "run" ? to_integer(parts[1]) : std::nullopt;
    if (!id) continue;
    if (const auto record = parse_run_record(os::read_file(folder / name).value_or(""))) {
      records[*id].push_back(*record);
    }
  }
  for (auto& [id, runs] : records) {
    std::ranges::stable_sort(runs, {}, [](const RecordedRun& record) { return record.run.started; });
  }
  return records;
}

}  // namespace rq
