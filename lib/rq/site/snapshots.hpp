// One snapshot of the cluster serves all of a user's rq processes for a poll_interval.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "rq/os/files.hpp"
#include "rq/plan/start/vacancies.hpp"

namespace rq {

class Site;

struct SharedSnapshot {
  Milliseconds taken{};
  /// Why there is none. That is shared too, so that a silent scheduler is not asked by every command.
  std::string failure;
  /// Jobs of the ledger's later submissions are not in it.
  Count last_submission = 0;
  SettledCluster cluster;
};

std::string encode(const SharedSnapshot& snapshot);
/// Null for text that is damaged or from another release.
std::shared_ptr<const SharedSnapshot> decode_snapshot(const std::string& text);

class Snapshots {
 public:
  using Take = std::function<ClusterSnapshot(const Site&)>;

  /// Without a folder they are kept only in this object.
  Snapshots(Take take, Path folder = {}, bool may_write = false)
      : take_(std::move(take)), folder_(std::move(folder)), may_write_(may_write) {}

  /// It may call the scheduler, so no transaction may be open.
  std::shared_ptr<const SharedSnapshot> current(const Site& site);
  /// For when jobs have been moved, which the ledger's submissions do not show.
  void forget(const Site& site);

 private:
  Path file_for(const Site& site) const;
  SharedSnapshot take_new(const Site& site) const;

  Take take_;
  Path folder_;
  bool may_write_;
  std::shared_ptr<const SharedSnapshot> latest_;
};

}  // namespace rq
