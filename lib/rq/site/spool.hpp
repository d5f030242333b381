#pragma once

#include <utility>

#include "rq/os/files.hpp"

namespace rq {

/// The private folder beside the ledger, for scripts, environments and run records. Compute nodes see it.
class Spool {
 public:
  Spool() = default;
  Spool(Path root, Path home, bool writable)
      : root_(std::move(root)), home_(std::move(home)), writable_(writable) {}

  Spool read_only() const { return {root_, home_, false}; }

  const Path& root() const { return root_; }
  /// For what only rq reads. It is the root unless `site.spool_dir` moves that, so all profiles share it.
  const Path& home() const { return home_; }

  /// Every change to the folder is made inside `work`, which a spool that is only read skips.
  template <typename Work>
  void change(Work work) const {
    if (writable_) work();
  }

 private:
  Path root_;
  Path home_;
  bool writable_ = false;
};

}  // namespace rq
