// What the scheduler allows a job, depending on its partition, account and QOS.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/profile/site.hpp"

namespace rq {

/// What a job runs under. An empty part is not known.
struct Terms {
  std::string_view partition;
  std::string_view account;
  std::string_view qos;
};

/// The jobs whose terms are in each of the lists. An empty list stands for all.
struct TermsScope {
  Strings partitions;
  Strings accounts;
  Strings qos;

  /// Accounts and QOS are compared without regard to case.
  bool covers(const Terms& terms) const;
  auto operator<=>(const TermsScope&) const = default;
};

/// One `[[policy]]` table. It judges each job alone, where a Limit adds jobs up. All that cover a job hold.
struct Policy {
  /// What the site calls it, for messages.
  std::string name;
  TermsScope scope;
  /// If set, it covers only jobs that ask for this type.
  std::string gpu_type;

  /// What the scheduler gives a job that names none. They are never sent.
  std::string default_account;
  std::string default_qos;
  /// Keys of the queue that do not hold for these jobs: max_time, max_nodes or min_nodes.
  Strings lifts;

  /// The scheduler refuses a job that breaks it. Otherwise it would accept the job and never start it.
  bool checked = false;
  /// No job may run on these terms.
  bool closed = false;
  std::optional<Seconds> max_time;
  Bounds<Count> nodes;
  Bounds<Count> total_cores;
  Bounds<Bytes> total_mem;
  Bounds<Count> total_gpus;
  /// Per node.
  std::optional<Count> max_cores;
  std::optional<Bytes> max_mem;
  std::optional<Count> max_gpus;

  auto operator<=>(const Policy&) const = default;
};

/// Fills in the account and then the QOS, each from the first policy that covers the job and has a default.
Terms with_defaults(Terms terms, const std::vector<Policy>& policies);

}  // namespace rq
