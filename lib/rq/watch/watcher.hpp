// A *watcher* makes passes by itself until nothing is left to do, as a background process or as a chain of
// scheduler jobs. Each site of a ledger has at most one, which holds a lease.
#pragma once

#include <optional>
#include <string>

#include "rq/ledger/sites.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// For rq-submit, when it leaves work that needs passes: starts the watcher of `site.watcher` unless there is
/// one, or else warns if no pass has been made lately. It throws nothing, since the jobs are submitted.
void see_to_passes(const Site& site);

/// The duties of a watcher, beside making passes.
class WatcherPost {
 public:
  /// With `as_job`, this is the watcher's job if it has that job's token. Otherwise it only stands in, until
  /// the scheduler has taken such a job.
  WatcherPost(Site site, bool as_job);

  bool is_in_job() const { return !own_token_.empty(); }
  /// Empty if this process now has the post, and otherwise says why it has no need to.
  std::string take();
  /// Call it every second or so. It renews the lease and queues the successor, which `before_pass` lets go
  /// ahead of any work that would fill the site's cap. False when it is time to leave.
  bool goes_on(const Site& current, bool before_pass);
  /// For after a pass. If nothing is left to do, it gives the post up and returns true.
  bool leave_if_idle(const Site& current);
  /// For any other end. True if that leaves work unwatched against the user's wish.
  bool leave();

 private:
  bool try_lease();
  void queue_successor(const Site& current, bool is_last_call);

  /// With a connection of its own, which outlasts any edit to the profile.
  Site site_;
  bool as_job_;
  std::string own_token_;
  /// The scheduler's id of this job, for as long as its successor can be made to wait for it.
  std::string own_job_;
  /// On the steady clock, as are the next two.
  std::optional<Milliseconds> hand_over_at_;
  Milliseconds next_renewal_{};
  Milliseconds next_last_call_{};
  bool has_successor_ = false;
  std::optional<Lease> lease_;
};

}  // namespace rq
