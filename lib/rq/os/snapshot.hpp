#pragma once

#include <string>

#include "rq/os/files.hpp"

namespace rq::os {

/// A nameless private copy of a file or of standard input ("-"), which can be read twice and cannot change
/// in between. Throws InputError if the original cannot be read.
class Snapshot {
 public:
  explicit Snapshot(const std::string& original);

  /// Valid in this process only.
  std::string path() const { return "/proc/self/fd/" + std::to_string(copy_.get()); }
  /// The original's, for messages.
  const std::string& name() const { return name_; }

 private:
  Descriptor copy_;
  std::string name_;
};

}  // namespace rq::os
