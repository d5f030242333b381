// Like jobs that go to the scheduler in one call.
#pragma once

#include <unordered_map>
#include <vector>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct SubmitGroup {
  struct Member {
    OutgoingJob* outgoing = nullptr;
    JobSetting setting;
  };

  std::vector<Member> members;
  /// The queue's and the classes', with their placeholders filled in.
  Strings profile_directives;
  SubmissionRecord record;
  bool is_array = false;
  /// Its call follows its reservation directly.
  bool goes_at_once = false;
};

/// Sorts placed jobs into groups, in the order in which each group's first job came.
class GroupBuilder {
 public:
  explicit GroupBuilder(const Site& site);

  /// The group that the job would join; one past the last if it needs a new one.
  std::size_t group_for(const OutgoingJob& next, const Strings& profile_directives) const;

  bool is_new(std::size_t group) const { return group == groups_.size(); }

  void add(std::size_t group, SubmitGroup::Member member, Strings profile_directives);

  /// No later job joins the groups so far.
  void close_groups() { groups_by_size_.clear(); }

  /// Gives each job its task index.
  std::vector<SubmitGroup> finish() &&;

 private:
  bool has_room(std::size_t position, const OutgoingJob& next, const Strings& profile_directives) const;

  Traits traits_;
  Count max_array_size_;
  std::vector<SubmitGroup> groups_;
  /// For each group, the length of all its jobs' commands.
  std::vector<std::size_t> command_bytes_;
  std::unordered_map<std::string, std::vector<std::size_t>> groups_by_size_;
};

/// Adds the group's record to the ledger, and points its jobs at it; the caller saves them. `recorded`: they
/// leave run records. `at_once`: the call follows the commit directly, which saves the usual job a commit.
void open_submission(const Site& site, SubmitGroup& group, bool recorded, bool at_once);

/// Notes where the group's jobs will write, once they have their ids.
void record_files(const Site& site, const SubmitGroup& group);

/// Where a submission's jobs find their script.
inline Path script_copy(const Submission& submission) { return submission.folder / "job-script"; }

/// Where they find the agent, if they run in a sandbox.
inline Path agent_copy(const Submission& submission) { return submission.folder / "rq-agent"; }

/// The call for a group whose jobs have their ids. The environment is left for the caller.
Submission submission_for(const Site& site, const SubmitGroup& group);

}  // namespace rq
