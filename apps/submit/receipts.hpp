// What rq-submit prints: ids or records on standard output, and a short commentary on standard error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commentary.hpp"
#include "rq/jobs/report.hpp"
#include "rq/table/console.hpp"
#include "rq/table/table.hpp"

namespace rq::cli {

class Receipts {
 public:
  struct Options {
    /// Print "-" for a job that was not placed, so that lines and jobs correspond.
    bool several = false;
    bool batch = false;
    bool dry_run = false;
    /// In a dry run, jobs from this id on are only in its scratch ledger.
    JobId first_made_up = 0;
  };

  Receipts(Console& console, const OutputOptions& output, Options options);

  void add(const OutgoingJob& outgoing);
  /// A dry run's call, as shell text that would make it.
  void preview(const Invocation& call);
  /// Prints the commentary, and returns the exit status of the first job that went wrong.
  Exit finish();

 private:
  Console& console_;
  Options options_;
  std::optional<Table<Receipt>> table_;
  Commentary commentary_;
  /// Kept apart, so that no number of successes can crowd them out.
  Commentary complaints_;
  Exit status_ = Exit::done;
};

/// Just before the scheduler is called, or for a job that it has not taken.
std::string remark_on_interactive(const OutgoingJob& outgoing);

/// What became of the only job of a command.
std::string remark_on_alone(const OutgoingJob& outgoing);

}  // namespace rq::cli
