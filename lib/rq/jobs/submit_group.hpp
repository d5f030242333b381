// Like jobs that go to the scheduler in one call.
#pragma once

#include <unordered_map>
#include <vector>

#include "rq/jobs/outgoing.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct SubmitGroup {
  struct Member {
    OutgoingJob* outgoing = nullptr;
    JobSetting setting;
  };

  std::vector<Member> members;
  /// The queue's and the classes', as written.
  Strings profile_directives;
  SubmissionRecord record;
  bool is_array = false;
};

/// Sorts placed jobs into groups, in the order in which each group's first job came.
class GroupBuilder {
 public:
  explicit GroupBuilder(const Site& site);

  void add(SubmitGroup::Member member, Strings profile_directives);

  /// Gives each job its task index.
  std::vector<SubmitGroup> finish() &&;

 private:
  struct OpenGroup {
    std::size_t position = 0;
    std::size_t command_bytes = 0;
  };

  bool has_room(const OpenGroup& open, const OutgoingJob& next, const Strings& profile_directives) const;

  Traits traits_;
  Count max_array_size_;
  std::vector<SubmitGroup> groups_;
  /// By queue and grant.
  std::unordered_map<std::string, std::vector<OpenGroup>> open_;
};

/// The call for a group whose jobs have their ids. The environment is left for the caller.
Submission submission_for(const Site& site, const SubmitGroup& group);

}  // namespace rq
