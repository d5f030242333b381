// Reads another ledger's jobs, in the form that this one keeps them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rq/import/ledger/copier.hpp"
#include "rq/ledger/daily_totals.hpp"

namespace rq {

struct ForeignJob {
  /// Settled, and without all that it would take to send it. Its id and submissions are the other ledger's.
  Job job;
  std::vector<Attempt> attempts;
  /// See loans_of().
  std::vector<Attempt> loans;
  /// Those that the scheduler accepted.
  std::map<SubmissionId, SubmissionRecord> submissions;
  /// Names the job in the ledger that submitted it; empty if none did. See origin_of().
  std::string origin;
  Count version = 0;
};

/// For a job that rq submitted. It never changes, and no job of another ledger has the same.
std::string origin_of(const Job& job);
/// The job's id in the ledger that submitted it.
JobId id_in_origin(std::string_view origin);

class ForeignJobs {
 public:
  /// Throws InputError if one name is given for several sites.
  ForeignJobs(Ledger& other, CopyOptions options);

  /// Empty at the end.
  std::vector<ForeignJob> next_page();
  double progress() const { return static_cast<double>(last_read_) / static_cast<double>(last_id_ + 1); }
  /// Oldest first.
  std::vector<DailyTotal> daily_totals() const;

 private:
  ForeignJob read(Job job) const;
  bool is_wanted(const Job& job) const;
  JobSource source_here(bool is_own_there, const std::string& user) const;

  Ledger& other_;
  CopyOptions options_;
  /// The other ledger is this user's, so its jobs are, under whatever label.
  bool is_users_own_ = false;
  /// When each site's running jobs were last seen.
  std::map<std::string, std::optional<Instant>> listed_;
  JobId last_id_ = 0;
  JobId last_read_ = 0;
};

}  // namespace rq
