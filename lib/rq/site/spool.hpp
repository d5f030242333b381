#pragma once

#include <utility>

#include "rq/os/files.hpp"

namespace rq {

/// The private folder beside the ledger, for scripts, environments and run records. Compute nodes see it.
class Spool {
 public:
  Spool() = default;
  Spool(Path root, bool writable) : root_(std::move(root)), writable_(writable) {}

  const Path& root() const { return root_; }

  /// Every change to the folder is made inside `work`, which a spool that is only read skips.
  template <typename Work>
  void change(Work work) const {
    if (writable_) work();
  }

 private:
  Path root_;
  bool writable_ = false;
};

}  // namespace rq
