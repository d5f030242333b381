// The XML of qstat and qhost. Text that is not the whole document throws UnreachableError.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/scheduler/gridengine/dialect.hpp"

namespace rq::gridengine {

/// A job, or those tasks of an array that are in one state.
struct QueueEntry {
  std::string number;
  /// Empty unless it is an array.
  std::vector<Count> tasks;
  /// "qw", "hr", "Eqw".
  std::string state;
  std::string name;
  std::string owner;
  std::string project;
  /// Where it runs, else those that it asks for, with commas between.
  std::string queue;
  /// The host of its first slot, once it runs.
  std::string host;
  std::string parallel_environment;
  /// While it waits, the most that it may get.
  Count slots = 1;
  /// It waits for a range without an upper end, of which `slots` is the lower.
  bool has_open_range = false;
  Resources resources;
  /// A waiting job shows the first and a running one the second.
  std::optional<Instant> submitted;
  std::optional<Instant> started;

  bool is_waiting() const { return contains(state, "q") || contains(state, "w"); }
  bool is_in_error() const { return contains(state, "E") && is_waiting(); }
};

/// `qstat -xml -r`, run in UTC.
std::vector<QueueEntry> parse_listing(std::string_view xml);

struct JobDetails {
  std::string name;
  std::string account;
  std::optional<Instant> submitted;
  /// Why a task is in error, by task number; a job that is no array is task 1.
  std::map<Count, std::string> errors;
  std::map<Count, LiveLoad> loads;
};

/// `qstat -xml -j`, by job number.
std::map<std::string, JobDetails> parse_details(std::string_view xml);

/// One for each task. A task in error is `held`.
std::vector<Observation> observe_entry(const QueueEntry& entry, const JobDetails& details,
                                       const Dialect& dialect, Instant now);

QueueSample sample_of(const std::vector<QueueEntry>& entries, std::string_view user);

struct Host {
  std::string name;
  std::optional<Bytes> mem;
  /// Each queue's slots here.
  std::map<std::string, Count> queue_slots;
  /// What may be booked, from `qconf -se`.
  Resources capacity;
  /// What is not booked yet, with -F.
  Resources left;
  /// Each queue's unused slots here. A queue that is disabled, suspended or in error has no entry.
  std::map<std::string, Count> open_slots;
};

/// `qhost -xml -q`. Hosts without a queue are left out.
std::vector<Host> parse_hosts(std::string_view xml);

}  // namespace rq::gridengine
