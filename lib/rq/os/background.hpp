#pragma once

#include <optional>

#include "rq/os/files.hpp"

namespace rq::os {

/// Goes on in a child that has its own session. Until it is detached, the child has the standard streams, and
/// the parent waits. Make it before anything is open, since all other files are closed in the child.
class Background {
 public:
  Background();

  /// In the parent: 0 if the child has detached itself, or else its exit status. Empty in the child.
  std::optional<int> parent_status() const { return parent_status_; }
  /// The child's output goes to the end of `log` from here on.
  void detach(const Path& log);

 private:
  Descriptor to_parent_;
  std::optional<int> parent_status_;
};

}  // namespace rq::os
