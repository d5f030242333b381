// The state folder, which several hosts may share:
//   last-id
//   jobs/ID/batch          the Batch; writing it is what submits
//   jobs/ID/environment    until its last task ends
//   jobs/ID/lock           byte INDEX is held by that task's shepherd
//   jobs/ID/INDEX.size     an updated Allotment
//   jobs/ID/INDEX.state    its Progress; whoever creates this, shepherd or canceller, has the task
//   jobs/ID/INDEX.cancel   tells the shepherd to stop it
//   hosts/HOST/inbox/ID    a batch for the runner to read, or to read again
//   hosts/HOST/active/ID   a batch that the runner has taken and not finished
//   hosts/HOST/lock        held by the runner
//   hosts/HOST/error       why the last runner gave up
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/scheduler/local/lock.hpp"
#include "rq/scheduler/local/records.hpp"

namespace rq::local {

/// How long a finished batch is remembered.
inline constexpr Seconds retention = 90 * one_day;

/// The files of one task. Writing never brings a deleted folder back.
class TaskFiles {
 public:
  TaskFiles(const Path& batch_folder, Count index);

  LockPlace lock() const { return {folder_ / "lock", index_}; }
  bool is_deleted() const { return !os::file_exists(folder_); }

  Allotment allotment(const Batch& batch) const;
  void resize(const Allotment& allotment) const;

  /// Nothing while it waits. A damaged file reads as `lost`.
  std::optional<Progress> progress(const Batch& batch) const;
  /// Writes its first progress; false if it no longer waits.
  bool claim(const Progress& progress, os::Durability durability) const;
  void record(const Progress& progress) const;

  void request_cancel() const;
  bool cancel_requested() const;

 private:
  Path file(std::string_view kind) const;

  Path folder_;
  Count index_;
};

class Store {
 public:
  explicit Store(Path root) : root_(std::move(root)) {}
  const Path& root() const { return root_; }

  /// Gives the batch an id and stores it. No runner knows of it yet.
  void add(Batch& batch, const os::Environment& environment) const;
  /// Nothing if it is unknown or damaged.
  std::optional<Batch> batch(Count id) const;
  os::Environment environment(const Batch& batch) const;
  TaskFiles task(const Batch& batch, Count index) const { return {folder_of(batch.id), index}; }

  std::set<Count> all_ids() const;
  /// The batches of every host that still have work.
  std::set<Count> unfinished_ids() const;

  /// Asks the runner of the batch's host to read it.
  void post(const Batch& batch) const;
  bool is_posted(const Batch& batch) const;

  // The rest concerns this host's runner.
  LockPlace runner_lock() const;
  Path runner_error_file() const;
  std::set<Count> inbox() const;
  std::set<Count> active() const;
  void take_from_inbox(Count id) const;
  void finish(Count id) const;
  /// Removes old batches, at most once a day.
  void prune(Instant now) const;

 private:
  Path folder_of(Count id) const { return root_ / "jobs" / std::to_string(id); }
  Path host_folder(const std::string& host) const;
  Count last_id() const;

  Path root_;
};

}  // namespace rq::local
