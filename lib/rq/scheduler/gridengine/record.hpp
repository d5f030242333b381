// Accounting records, from the accounting file or from qacct.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// One attempt of a job or array task, or one process of a tightly integrated parallel job.
struct Record {
  std::string number;
  std::optional<Count> index;
  bool is_parallel_task = false;
  std::string queue;
  std::string host;
  std::string owner;
  std::string name;
  std::string account;
  std::string project;
  /// The options that it was scheduled by: "-l h_rt=60,h_vmem=1G -pe smp 4".
  std::string request;
  std::optional<Instant> submitted;
  std::optional<Instant> started;
  std::optional<Instant> ended;
  Count failed = 0;
  Count exit_status = 0;
  Count slots = 1;
  Seconds wall{};
  /// Of the whole job, or its reservation where the site accounts for that.
  Milliseconds cpu{};
  Bytes max_virtual;
  /// Of the processes that the job waited for; the memory is that of the largest.
  Milliseconds waited_cpu{};
  Bytes max_resident;
};

using RecordSink = std::function<void(Record&&)>;

/// A line of the accounting file, in either format; nothing for a comment. Throws InputError.
std::optional<Record> parse_record(std::string_view line);

bool is_accounting_file(std::string_view start);

/// The output of `qacct -j`, run in UTC. Throws UnreachableError.
void parse_qacct(std::string_view text, const RecordSink& sink);

/// Reads at least the lines that were written after `since`, without going through the years before.
/// False if the file cannot be opened.
bool read_lines_since(const Path& file, Instant since, const std::function<void(std::string_view)>& sink);

}  // namespace rq::gridengine
