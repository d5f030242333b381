// Brings jobs from a scheduler's history or a file into the ledger, each of them once.
#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "rq/ledger/attempts.hpp"
#include "rq/model/job.hpp"
#include "rq/os/clock.hpp"
#include "rq/profile/profile.hpp"
#include "rq/scheduler/types.hpp"

namespace rq {

struct ImportTarget {
  std::string site;
  /// Jobs of this user, or of none, are the user's own.
  std::string own_user;
  /// The records are the site's scheduler's word of now, so passes follow the user's unfinished jobs.
  bool live = false;
  /// The scheduler was asked for the user's jobs alone, by whatever name it knows the user.
  bool only_own = false;
};

/// Jobs, however many records each had.
struct ImportTally {
  Count added = 0;
  Count updated = 0;
  Count known = 0;
  /// Of all these, other people's.
  Count others = 0;
  /// Of the known ones, those that were left out because their days are pruned.
  Count pruned = 0;
};

/// What a workflow manager knows of a job, and no scheduler does.
struct WorkflowFacts {
  std::string job_class;
  std::optional<Bytes> input;
};

/// Writes in short transactions, so other commands get their turn and an interruption loses little.
class Importer {
 public:
  /// `profile` gives the queues and their rates.
  Importer(Ledger& ledger, const Profile& profile, ImportTarget target, const os::Clock& clock)
      : ledger_(ledger), clock_(clock), profile_(profile), target_(std::move(target)) {}

  /// A second thread may be writing earlier records meanwhile, so leave the ledger alone until flush().
  void add(Observation&& seen, WorkflowFacts facts = {});
  /// Writes what add() has held back. The tally is complete only after this.
  void flush();
  const ImportTally& tally() const { return tally_; }

 private:
  enum class Effect : std::uint8_t { none, known, updated, added };

  struct Record {
    Observation seen;
    WorkflowFacts facts;
    /// What to insert if the ledger turns out not to have it, as is usual. Making it needs no ledger.
    JobWithAttempts as_new;
  };
  using Records = std::deque<Record>;

  JobWithAttempts new_job(Observation seen, const WorkflowFacts& facts) const;
  void await_writer();
  void write_all(Records& records);
  void write(Record& record);
  void insert_new_jobs();
  std::optional<SubmissionId> own_submission(const Observation& seen);
  void write_submitted(SubmissionId submission, Observation&& seen);
  void insert(JobWithAttempts& fresh);
  void complete(const Job& before, Observation&& seen);
  void relabel(const Job& before);
  bool is_own(const Observation& seen) const;
  std::optional<Instant> tracked_at(const Job& job) const;
  void count(const Job& job, Effect effect);

  Ledger& ledger_;
  const os::Clock& clock_;
  const Profile& profile_;
  ImportTarget target_;
  Records held_back_;
  /// The second thread has these.
  Records being_written_;
  /// Not yet in the ledger, and their ids in the scheduler.
  std::vector<JobWithAttempts*> new_jobs_;
  std::unordered_set<std::string_view> new_job_ids_;
  /// Of the record that is being written.
  WorkflowFacts facts_;
  bool has_submissions_ = false;
  bool is_pruned_ = false;
  ImportTally tally_;
  /// By ledger id.
  std::vector<Effect> effects_;
  /// Scheduler ids that rq submitted and no job goes by any longer.
  std::set<std::string> superseded_;
  /// Last, so that it is waited for before anything that it uses is destroyed.
  std::future<void> writer_;
};

}  // namespace rq
