// The state folder, which several hosts may share:
//   last-id
//   jobs/ID/batch          the StoredSubmission; writing it is what submits
//   jobs/ID/environment    until its last task ends
//   jobs/ID/lock           byte INDEX is held by that task's shepherd
//   jobs/ID/INDEX.size     an updated Allocation
//   jobs/ID/INDEX.state    its TaskProgress; whoever creates this, shepherd or canceller, has the task
//   jobs/ID/INDEX.cancel   tells the shepherd to stop it
//   jobs/ID/INDEX.hold     "yes" or "no", over what the submission says
//   jobs/ID/INDEX.turn     tells the attendant of an interactive job to start it
//   hosts/HOST/inbox/ID    a submission for the runner to read, or to read again
//   hosts/HOST/active/ID   a submission that the runner has taken and not finished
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

/// How long a finished submission is remembered.
inline constexpr Seconds retention = 90 * one_day;

/// The files of one task. Writing never brings a deleted folder back.
class TaskFiles {
 public:
  TaskFiles(const Path& submission_folder, Count index);

  LockPlace lock() const { return {folder_ / "lock", index_}; }
  bool is_deleted() const { return !os::file_exists(folder_); }

  Allocation allocation(const StoredSubmission& stored) const;
  void resize(const Allocation& allocation) const;

  /// Nothing while it waits. A damaged file reads as `lost`.
  std::optional<TaskProgress> progress(const StoredSubmission& stored) const;
  /// Writes its first progress; false if it no longer waits.
  bool claim(const TaskProgress& progress, os::Durability durability) const;
  void record(const TaskProgress& progress) const;
  /// Cancels it if it still waits, and says whether it did.
  bool withdraw(const StoredSubmission& stored) const;

  void request_cancel() const;
  bool cancel_requested() const;
  void set_hold(bool held) const;
  bool is_held(const StoredSubmission& stored) const;
  void give_turn() const;
  bool has_turn() const;

 private:
  Path file(std::string_view kind) const;

  Path folder_;
  Count index_;
};

class Store {
 public:
  explicit Store(Path root) : root_(std::move(root)) {}
  const Path& root() const { return root_; }

  /// Gives the submission an id and stores it. No runner knows of it yet.
  void add(StoredSubmission& stored, const os::Environment& environment) const;
  /// Nothing if it is unknown or damaged.
  std::optional<StoredSubmission> submission(Count id) const;
  os::Environment environment(const StoredSubmission& stored) const;
  TaskFiles task(const StoredSubmission& stored, Count index) const { return {folder_of(stored.id), index}; }

  std::set<Count> all_ids() const;
  /// The submissions of every host that still have work.
  std::set<Count> unfinished_ids() const;

  /// Asks the runner of the submission's host to read it.
  void post(const StoredSubmission& stored) const;
  bool is_posted(const StoredSubmission& stored) const;

  // The rest concerns this host's runner.
  LockPlace runner_lock() const;
  Path runner_error_file() const;
  std::set<Count> inbox() const;
  std::set<Count> active() const;
  void take_from_inbox(Count id) const;
  void finish(Count id) const;
  /// Removes old submissions, at most once a day.
  void prune(Instant now) const;

 private:
  Path folder_of(Count id) const { return root_ / "jobs" / std::to_string(id); }
  Path host_folder(const std::string& host) const;
  Count last_id() const;

  Path root_;
};

}  // namespace rq::local
