#pragma once

#include <string>
#include <string_view>

#include "rq/os/files.hpp"

namespace rq::os {

struct Locking {
  enum class Reach { all_hosts, this_host, none };

  Reach reach = Reach::all_hosts;
  /// The file system and option that limit it: "nfs with nolock".
  std::string cause;
  bool is_nfs = false;
};

/// How far POSIX locks on an absolute path reach, going by a text in the form of /proc/self/mountinfo.
Locking locking_at(const Path& path, std::string_view mount_table);

/// The same by this process's mounts, or by the file that RQ_MOUNTINFO names.
Locking locking_at(const Path& path);

}  // namespace rq::os
