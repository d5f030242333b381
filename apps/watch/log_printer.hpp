// Prints the output of jobs, as tail does for files.
#pragma once

#include <set>
#include <vector>

#include "rq/jobs/logs/reading.hpp"
#include "rq/ledger/ledger.hpp"
#include "rq/table/console.hpp"

namespace rq::cli {

class LogPrinter {
 public:
  LogPrinter(Console& console, std::vector<JobId> ids) : console_(console), ids_(std::move(ids)) {}

  /// The last lines of each job that has started.
  void print_ends(Ledger& ledger, Count lines);
  /// What has been written since, also by attempts that have started since.
  void print_news(Ledger& ledger);
  /// Says which logs could not be read, and is false if there are any.
  bool finish(Ledger& ledger);

 private:
  struct Source {
    JobId job = 0;
    LogReader reader;
    /// The start of a line, which a terminal does not get in pieces.
    std::string unfinished;
  };

  void find_sources(Ledger& ledger, std::optional<Count> last_lines);
  void print_more(Source& source, bool is_last_time);
  void print(const Source& source, std::string_view bytes);

  Console& console_;
  std::vector<JobId> ids_;
  std::vector<Source> sources_;
  std::set<std::string> paths_;
  std::string printing_;
  bool is_at_line_start_ = true;
};

}  // namespace rq::cli
