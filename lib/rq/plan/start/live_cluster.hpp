// The cluster as it is now, in the profile's terms.
#pragma once

#include <map>
#include <string>

#include "rq/plan/start/vacancies.hpp"
#include "rq/profile/site.hpp"

namespace rq {

struct LiveCluster {
  Vacancies vacancies;
  /// What the directives of a queue ask of a node, by the queue's name.
  std::map<std::string, Strings> features_by_queue;
  /// Queues whose directives name nodes or a reservation, of which the snapshot says nothing.
  Strings unseen_queues;
  /// As Traits::takes_partition_lists.
  bool takes_partition_lists = false;

  /// For the smallest job that there can be.
  NodeNeed least_need_in(const Queue& queue) const;
  /// `asked` is the size before it was counted as whole nodes, and `features` are the job's own.
  NodeNeed need_in(const Queue& queue, const Grant& grant, const Size& asked, const Strings& features) const;
};

}  // namespace rq
