// What --update and --again change about a job's request.
#pragma once

#include "rq/jobs/spec.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// With nothing in it, the jobs are planned again from today's profile and history.
struct UpdateRequest {
  Size size;
  Strings queues;
  std::optional<Count> priority;
  /// The jobs are planned from this command's profile from now on, and not from their own.
  bool takes_profile = false;
  Strings partitions;
  Strings features;
  std::string account;
  std::string qos;
  /// Elements of Directives::options, other than those for a size.
  Strings options;
  /// A job may move to an equal queue that can start it now.
  bool may_move = false;
  /// Only for jobs that run again.
  AgentOptions agent;
};

/// Merges rq's flags with the scheduler's own options; the flags win. A size in an option counts as a flag,
/// since it has to override those that the job was submitted with. Throws InputError for what cannot change.
UpdateRequest amendment_of(const Site& site, const Request& flags, const Strings& directives);

void amend(JobSpec& spec, const UpdateRequest& amendment);

}  // namespace rq
