// Whole jobs from the rows of sacct's output or of a saved dump.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rq/scheduler/slurm/status/record.hpp"
#include "rq/scheduler/types.hpp"

namespace rq::slurm {

/// Folds steps into their job, joins the records of a requeued job, and expands rows of array tasks.
class JobAssembler {
 public:
  enum class Memory {
    /// A job that has ended is handed on at once, so one that was requeued after its end counts as two.
    streaming,
    /// Nothing is handed on before `finish`.
    keep_all,
  };

  JobAssembler(const HistorySink& sink, Memory memory) : sink_(sink), memory_(memory) {}
  /// A row that cannot be read goes to the sink's `bad_row`.
  void add(const AccountingRow& row, std::size_t line);
  void finish();

 private:
  void add_checked(const AccountingRow& row);
  void close_record();
  void keep(Observation&& job);
  void expand_tasks(const Observation& tasks, std::size_t line);

  const HistorySink& sink_;
  Memory memory_;
  InstantReader instants_;
  std::optional<JobRecord> record_;
  std::size_t record_line_ = 0;
  /// The last job whose row was bad. Its steps need no report of their own.
  std::string bad_job_;
  std::deque<Observation> kept_;
  std::unordered_map<std::string, std::size_t> kept_by_id_;
  std::vector<std::pair<Observation, std::size_t>> task_rows_;
};

/// For sacct's --format. Versions before 21.08 have no SubmitLine.
std::string accounting_fields(bool with_command_line);

/// Reads `sacct --parsable --noheader` with these comma-separated fields. Throws UnreachableError, before any
/// job is handed on, if the output was cut short.
void read_accounting(std::string_view output, std::string_view fields, std::string_view separator,
                     const HistorySink& sink);

}  // namespace rq::slurm
