// One job's row in sacct's output, with the rows of its steps.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "rq/scheduler/slurm/status/step_usage.hpp"
#include "rq/scheduler/slurm/values.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

// clang-format off
enum class Column {
  id, raw_id, state, exit_code, reason, name, user, account, partition, comment, command_line, hosts,
  submitted, eligible, started, ended, elapsed, elapsed_seconds, suspended, time_limit, time_limit_minutes,
  allocated, cores, nodes, gres, core_time, core_seconds, requested, requested_cores, requested_nodes, requested_mem,
  tasks, cpu, user_cpu, system_cpu, usage, mean_usage, largest_usage, largest_rss, mean_rss, restarts,
  unused,
};
// clang-format on

/// The column that one of sacct's field names, in any letter case, stands for.
Column column_named(std::string_view name);

/// A row's text by column.
class AccountingRow {
 public:
  std::string_view operator[](Column column) const { return cells_[static_cast<std::size_t>(column)]; }
  void set(Column column, std::string_view text) { cells_[static_cast<std::size_t>(column)] = text; }
  /// Whether the source has this column, even if it is empty here.
  bool has(Column column) const { return (*this)[column].data() != nullptr; }
  std::string_view id() const { return (*this)[has(Column::id) ? Column::id : Column::raw_id]; }

 private:
  std::array<std::string_view, static_cast<std::size_t>(Column::unused) + 1> cells_{};
};

/// Reads epoch seconds and local times, asking the C library about each hour only once.
class InstantReader {
 public:
  std::optional<Instant> operator()(std::string_view text);

 private:
  std::unordered_map<std::int64_t, Seconds> offsets_;
};

/// One stay of a job in the queue, and its run if it had one. Unreadable values throw InputError.
class JobRecord {
 public:
  JobRecord(const AccountingRow& row, InstantReader& instants);
  void add_step(const AccountingRow& row, InstantReader& instants);

  /// As sacct wrote it: "7", "7_1" or "7_[2-9]".
  const std::string& id() const { return job_.job_id; }
  /// The job with its steps folded in.
  Observation finish() &&;

 private:
  bool was_killed_for_memory(const Run& run) const;

  Observation job_;
  ExitStatus exit_;
  ExitStatus script_exit_;
  StepUsage usage_;
  /// Slurm cannot measure a slice of a GPU, and shows zeros for it.
  bool has_gpu_slices_ = false;
  bool step_running_ = false;
  bool is_stub_ = false;
  bool step_out_of_memory_ = false;
};

}  // namespace rq::slurm
