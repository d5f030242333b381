// From the shared snapshot to the planner: the cluster as it is now, with what rq has sent since.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "rq/plan/planner.hpp"
#include "rq/site/site.hpp"

namespace rq {

/// It asks nothing until look() is called.
class ClusterView {
 public:
  explicit ClusterView(const Site& site) : site_(site) {}

  /// Tells the planner if the job's options, or its classes', ask for something that no snapshot shows.
  void note_options(ResolvedRequest& resolved, const Strings& options);

  /// Whether a snapshot could change where this job goes, or what is said of that. A job with a mistake has
  /// no choice.
  bool has_choice(const Request& request, const Strings& options, Advisor* advisor);

  /// It may call the scheduler, so no transaction may be open.
  void look();
  bool has_looked() const { return snapshot_ != nullptr; }
  /// Why the last look saw nothing.
  const std::string& failure() const { return snapshot_->failure; }

  /// Sets `book.cluster`, or empties it if there is no snapshot.
  void enter_into(LimitBook& book) const;

 private:
  bool has_unseen_need(const Strings& options);
  void add_jobs_sent_since(LiveCluster& cluster) const;

  const Site& site_;
  std::optional<Traits> traits_;
  std::shared_ptr<const SharedSnapshot> snapshot_;
  std::map<std::string, Strings> features_by_queue_;
  Strings unseen_queues_;
};

}  // namespace rq
