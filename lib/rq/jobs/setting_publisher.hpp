// Tells jobs that were already sent, through the spool, the size and variables to start with.
#pragma once

#include <map>
#include <vector>

#include "rq/model/job.hpp"
#include "rq/scheduler/script/wrapper.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// Writes each submission's file once for all its jobs that start alike.
class SettingPublisher {
 public:
  explicit SettingPublisher(const Site& site) : site_(site) {}

  void add(const Job& job, const JobSetting& setting);
  void publish();

 private:
  struct Group {
    JobSetting setting;
    std::vector<JobId> ids;
  };
  const Site& site_;
  std::map<SubmissionId, std::vector<Group>> groups_;
};

/// Makes waiting jobs start with the size that the ledger now has for them.
void publish_current_settings(const Site& site, const std::vector<JobId>& ids);

}  // namespace rq
