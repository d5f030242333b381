// Whether one job keeps to the site's policies. A job is refused for good here, so it is judged by the least
// that it could hold, where the rest of the planner counts the most.
#pragma once

#include <string_view>
#include <vector>

#include "rq/model/footprint.hpp"
#include "rq/plan/fit.hpp"
#include "rq/plan/resolve.hpp"

namespace rq {

class PoliciesInForce {
 public:
  /// Finds the policies that cover the job in this queue. All three arguments must outlive it.
  PoliciesInForce(const Profile& profile, const ResolvedRequest& resolved, const Queue& queue);

  /// Whether one of them sets this key of the queue aside.
  bool lift(std::string_view key) const;
  /// `grant` and `footprint` are the job as it is counted. `reasons` gets each policy that it breaks.
  Fit judge(const Grant& grant, const Footprint& footprint, Strings* reasons) const;
  /// The queue with the bounds that are left for a job on so many nodes.
  Queue narrowed_queue(Count nodes) const;

 private:
  const Profile& profile_;
  const ResolvedRequest& resolved_;
  const Queue& queue_;
  std::vector<const Policy*> policies_;
};

}  // namespace rq
