#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "rq/jobs/dispatch/outgoing.hpp"
#include "rq/jobs/waiting/parents.hpp"

namespace rq {

/// The parents of the jobs that one transaction reserves, some of which it may be adding itself.
class RoundParents {
 public:
  explicit RoundParents(const Site& site) : site_(site) {}

  /// A new job that later ones may name by its key.
  void add_new(const OutgoingJob& outgoing);
  /// As verdict_on(). Empty if a parent is an earlier row that was not submitted.
  const std::optional<Reason>& verdict_for(const OutgoingJob& outgoing);
  /// For a new job, once its parents have their ids.
  void store_gate(const Parents& parents);

 private:
  std::optional<std::vector<ParentState>> states_of(const Parents& parents) const;

  const Site& site_;
  std::multimap<std::string, const OutgoingJob*> new_by_key_;
  std::map<std::string, std::optional<Reason>> verdicts_;
  std::set<std::string> stored_gates_;
};

}  // namespace rq
