// Like jobs that go to the scheduler in one call.
#pragma once

#include <unordered_map>
#include <vector>

#include "rq/jobs/order.hpp"
#include "rq/site/site.hpp"

namespace rq {

struct SubmitGroup {
  struct Member {
    Order* order = nullptr;
    JobSetting setting;
  };

  std::vector<Member> members;
  /// The queue's and the classes', as written.
  Strings profile_directives;
  SubmissionRecord record;
  bool is_array = false;
};

/// Sorts placed jobs into parcels, in the order in which each parcel's first job came.
class GroupBuilder {
 public:
  /// Without `arrays`, only the tasks of a user's own array travel together.
  GroupBuilder(const Site& site, bool arrays);

  void add(Order& order, JobSetting setting, Strings profile_directives);
  /// Splits at the site's array size, and gives each job its task index.
  std::vector<SubmitGroup> finish() &&;

 private:
  void split(SubmitGroup whole, std::vector<SubmitGroup>& parcels) const;

  Traits traits_;
  Count max_array_size_;
  bool arrays_;
  std::vector<SubmitGroup> groups_;
  std::unordered_multimap<std::string, std::size_t> groups_by_size_;
};

/// The call for a parcel whose jobs have their ids. The environment is left for the caller.
Submission submission_for(const Site& site, const SubmitGroup& parcel);

}  // namespace rq
